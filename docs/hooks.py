"""What MkDocs does to a page first: formulas in GitHub's notation become MathML, which needs no script."""

import re
from typing import Any

from latex2mathml.converter import convert


def on_page_markdown(markdown: str, **_: Any) -> str:
    def mathml(latex: str, display: str) -> str:
        # Markdown still reads what stands inside inline HTML.
        return re.sub(r"[*_|\[\]\\]", lambda sign: f"&#{ord(sign[0])};", convert(latex, display=display))

    markdown = re.sub(r"```math\n(.*?)\n```", lambda m: f"<div>{mathml(m[1], 'block')}</div>", markdown, flags=re.S)
    return re.sub(r"\$`(.*?)`\$", lambda m: mathml(m[1], "inline"), markdown)
