"""Dung's abstract argumentation: extensions, acceptance, and checking other solvers' answers.

framework                   the public face, with names
names, graph, arrays        arguments as numbers, and their attacks as lists or as arrays
decomposition               grounded simplification and components
semantics, search           each semantics on one component, by clingo and the `encodings`
tasks, answers              ICCMA's tasks, and the forms that their answers take
definitions, verification   whether an answer is right, and why not
formats                     APX, TGF and ICCMA 2023
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
