"""The TCN as a diagram, drawn from the settings that built it."""

from matplotlib.figure import Figure

from iatro.models.recipes import KERNEL
from iatro.prognosis.settings import Destabilisation
from iatro.report.theme import BLUE, FAINT, INK, MUTED, figure


def architecture(settings: Destabilisation) -> Figure:
    network = settings.network
    blocks = [
        (f"Block {place}", f"dilation {dilation}\n\nreceptive\nfield {field}")
        for place, (dilation, field) in enumerate(
            zip(network.dilations, network.receptive_fields(), strict=True), 1
        )
    ]
    steps = [
        (
            "Input",
            f"{settings.protocol.visits} visits ×\n{len(settings.visit_columns)} features,\nand a mask",
        ),
        *blocks,
        ("Pooling", "mean over\nobserved\nvisits"),
        ("Head", f"{network.width} → {network.width // 2} → 2\n\nrisk"),
    ]
    with figure(2.0) as drawing:
        axes = drawing.subplots()
        axes.set(xlim=(-0.45, len(steps) - 0.55), ylim=(-0.55, 1.02))
        axes.set_axis_off()
        for place, (title, detail) in enumerate(steps):
            is_block = 0 < place <= len(blocks)
            axes.bar(place, 1, 0.8, color=BLUE if is_block else FAINT)
            ink = "white" if is_block else INK
            axes.text(place, 0.84, title, ha="center", va="center", weight="bold", color=ink)
            axes.text(place, 0.38, detail, ha="center", va="center", size=8, color=ink)
            if place:
                arrow = {"arrowstyle": "-|>", "color": MUTED, "shrinkA": 0, "shrinkB": 0}
                axes.annotate("", (place - 0.4, 0.5), (place - 0.6, 0.5), arrowprops=arrow)
        inside = (
            f"Each block, twice: causal convolution (kernel {KERNEL}, {network.width} channels), layer "
            f"norm,\nGELU, dropout {network.dropout:g}. Its input is then added back."
        )
        axes.plot(
            [0.6, 0.6, len(blocks) + 0.4, len(blocks) + 0.4],
            [-0.06, -0.13, -0.13, -0.06],
            color=MUTED,
            lw=0.8,
        )
        axes.text((len(blocks) + 1) / 2, -0.2, inside, ha="center", va="top", size=8)
    return drawing
