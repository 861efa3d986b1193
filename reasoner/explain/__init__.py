"""Explaining the verdict on one situation, to people and to other tools.

explanation  builds the `Explanation` of why a norm has its status
reasoning    the plain data that an explanation holds
text         that data as a few lines of English
conditions   says why a condition is true, false or unknown
moments      describes steps, times and duties
counts       describes how a calendar counted a deadline
preferences  finds the attacks that `prefer` drops
drawing      draws a debate as a Graphviz graph
export       writes the situation as an answer set program
framework    writes the situation as a Dung framework
"""
