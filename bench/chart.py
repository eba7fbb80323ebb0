"""Print the README's chart, as SVG, from the table in docs/performance.md."""

from html import escape
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/performance.md"
HEADLINES = {
    "train `spanish-lstm`, 128 sentences": "Train spanish-lstm",
    "train `title-chollet`, 32 sentences": "Train title-chollet",
    "train `title-pointer`, 32 sentences": "Train title-pointer",
    "train `transformer-tiny`, 4,096 tokens": "Train transformer-tiny",
    "train `lstm-attention`, 1,024 tokens": "Train lstm-attention",
    "train `transformer-base`, 1,024 tokens": "Train transformer-base",
    "generate `transformer-base`, 64 at a time": "Translate with transformer-base",
    "prepare 100,000 pairs, words": "Prepare 100,000 pairs",
    "score 30,000 lines": "Score 30,000 lines",
}
WIDTH, LEFT, LONGEST_BAR, TOP, ROW = 740, 240, 340, 46, 26


def main() -> None:
    rows: dict[str, tuple[str, float]] = {}
    for line in PAGE.read_text().splitlines():
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if cells[0] in HEADLINES:
            rows.setdefault(cells[0], (cells[3].removesuffix(", eager"), float(cells[5])))
    unit, bottom = LONGEST_BAR / max(ratio for _, ratio in rows.values()), TOP + ROW * len(HEADLINES)

    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}" font-family="sans-serif">')
    print('<rect width="100%" height="100%" rx="6" fill="white"/><g font-size="13" fill="#24292f">')
    print('<text x="16" y="26" font-size="15" font-weight="bold">Times as fast as the peer, on two CPU cores</text>')
    for place, (what, label) in enumerate(HEADLINES.items()):
        (peer, ratio), y = rows[what], TOP + ROW * place
        print(f'<text x="{LEFT - 10}" y="{y + 14}" text-anchor="end">{escape(label)}</text>')
        print(f'<rect x="{LEFT}" y="{y}" width="{ratio * unit:.1f}" height="19" fill="#2f7ed8"/>')
        print(f'<text x="{LEFT + ratio * unit + 8:.1f}" y="{y + 14}">{ratio:.2f} × {escape(peer)}</text>')
    print(f'<path d="M{LEFT + unit:.1f} {TOP - 4}V{bottom}" stroke="#24292f" stroke-dasharray="3 3"/>')
    print(f'<text x="{LEFT + unit:.1f}" y="{bottom + 16}" text-anchor="middle">as fast</text></g></svg>')


if __name__ == "__main__":
    main()
