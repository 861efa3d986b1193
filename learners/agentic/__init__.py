"""The agentic rulebook: ranked rules, each of which defers to those below when it is unsure.

rulebook            `AgenticRulebook`, the public class
active_inference    one rule's beliefs and choices
sensors             how far the cue and the outcomes can be trusted
decision, plots     what was decided, and why; a picture of many decisions
"""
