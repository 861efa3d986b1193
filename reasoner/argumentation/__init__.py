"""Dung's abstract argumentation: extensions, acceptance, and checking other solvers' answers.

framework                   `Framework`, the public class, whose arguments have names
names                       the mapping between arguments' names and their numbers
graph, arrays               attacks among numbered arguments, as lists or as NumPy arrays
decomposition               simplifying by the grounded extension, and splitting into components
semantics                   each semantics on one component
encodings, search           the semantics as ground ASP programs, and running clingo on them
tasks, answers              the tasks of the ICCMA competition, and reading solvers' answers
definitions, verification   whether an answer is right, and why not
formats                     the APX, TGF and ICCMA 2023 file formats
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
