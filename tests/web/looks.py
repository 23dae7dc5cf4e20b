"""What no screen may show."""

import re

JARGON = re.compile(
    r"`|\b[a-z_0-9]+=[\w{(*]|\b(on_error|row_id|target_when|order_by|column_names|day_first|f[pn]_cost|max_\w+)\b"
    r"|\b[Rr]ow 0\b|\b(GET|PUT|POST|null|undefined|NaN)\b|\bin (allow|exclude|categorical|numeric|missing|sheet)\b"
)

CUT_FIGURES = """() => [...document.querySelectorAll("td, .tiles b")].flatMap((cell) => {
    const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), cut = [];
    const edge = (cell.closest(".scroll, .card") ?? document.body).getBoundingClientRect().right;
    while (texts.nextNode()) {
        for (const found of texts.currentNode.data.matchAll(/\\d[\\d.,]*/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, found.index);
            range.setEnd(texts.currentNode, found.index + found[0].length);
            const lines = [...range.getClientRects()];
            if (lines.length > 1 || lines[0]?.right > edge) cut.push(cell.textContent);
        }
    }
    return cut;
})"""
"""The cells with a number that is broken over two lines, or runs past its card."""
