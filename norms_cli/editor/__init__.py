"""The language server behind `norm lsp`. It needs the `lsp` extra.

server        the protocol's requests, each to a function below
problems      a buffer's errors and warnings
completions   what may come at the cursor
hovers        what a name stands for
places        spans, to the protocol's positions and back
"""
