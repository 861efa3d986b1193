"""One decided situation, for people and for other tools.

explanation         why a norm has its status: builds a `reasoning`, with its `text`
conditions          why a condition is true, false or unknown, in words
moments             steps, times and duties, in words
drawing             a debate as a Graphviz graph
export, framework   the situation as an ASP program, or as a Dung framework
"""
