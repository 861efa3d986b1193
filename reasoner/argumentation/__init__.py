"""Dung's abstract argumentation: extensions, acceptance, and checking other solvers' answers.

framework                   the public face, with names
graph, solver               numbered arguments; grounded simplification and components
semantics, search           each semantics on one component, through clingo
reading, writing            APX, TGF and ICCMA 2023
tasks, answers              ICCMA's tasks, and the forms that their answers take
definitions, verification   whether an answer is right, and why not
"""
