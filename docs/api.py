"""Write the API reference with pdoc: `python docs/api.py FOLDER`."""

import importlib
import sys
import warnings
from pathlib import Path

import pdoc
import pdoc.doc_pyi

PACKAGES = [
    *(
        "reasoner",
        "reasoner.analysis",
        "reasoner.argumentation",
        "reasoner.gym",
        "reasoner.rulebook",
    ),
    *("learners", "learners.aria", "learners.emergence", "learners.sweep", "envs", "norms_dsl"),
]

# Our `.pyi` files only list the names that load on first use. The source has the types.
pdoc.doc_pyi.find_stub_file = lambda name: None

# A type that is imported only for checking is shown as it is written.
warnings.filterwarnings("ignore", "Error parsing type annotation")

for package in map(importlib.import_module, PACKAGES):
    vars(package).update({name: getattr(package, name) for name in package.__all__})
    # A package's own docstring maps its modules, in columns, for those who work on it.
    package.__doc__ = package.__doc__.partition("\n\n")[0]
pdoc.render.configure(docformat="markdown", footer_text="normkit")
pdoc.pdoc(*PACKAGES, output_directory=Path(sys.argv[1]))
print(f"Open {Path(sys.argv[1], 'index.html')}")
