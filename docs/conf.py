"""Sphinx settings, and the directive that makes the node reference from the docstrings."""

import inspect
from itertools import groupby

from docutils import nodes
from sphinx.ext.napoleon import NumpyDocstring
from sphinx.util.docutils import SphinxDirective

import flowopt
from flowopt.node.registry import node_classes
from flowopt_nodes import ParameterOptimizationBase

project = "flowopt"
author = "The flowopt developers"
copyright = f"2027, {author}"
release = flowopt.__version__

extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_use_ivar = True
strip_signature_backslash = True  # makes napoleon escape the underscore of best_params_
napoleon_use_param = False
html_theme = "alabaster"
html_theme_options = {"description": flowopt.__doc__, "page_width": "1100px"}


class NodeReference(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        def area(cls: type) -> str:
            return cls.__module__.split(".")[1].replace("node", "general")

        classes = sorted([ParameterOptimizationBase, *node_classes().values()], key=area)
        parts = []
        for title, members in groupby(classes, area):
            parts.append(f"{title.capitalize()}\n{'-' * len(title)}")
            for cls in members:
                names = dict.fromkeys(
                    [cls.spec_name(), cls.__name__, *vars(cls).get("aliases", ())]
                )
                name, *others = names
                parts.append(f"{name}\n{'~' * len(name)}")
                if others:
                    parts.append("Also called " + ", ".join(f"``{n}``" for n in others) + ".")
                parts.append(str(NumpyDocstring(inspect.cleandoc(cls.__doc__), self.config)))
        return self.parse_text_to_nodes("\n\n".join(parts), allow_section_headings=True)


def setup(app):
    app.add_directive("node-reference", NodeReference)
