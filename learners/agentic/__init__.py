"""The agentic rulebook: a chain of rules, each of which defers to the next when it is unsure.

rulebook            `AgenticRulebook`, the public face
active_inference    one rule's beliefs and choices
decision            what was decided, and why
"""
