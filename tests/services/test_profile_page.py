"""A profile's page in a real browser."""

import os

from browser import choose, chromium, headlines, opened_report, plotted
from profiling import build_patterns, on_h100, use_profiled_h100

TOOLS = "app_analysis,heatmap,hot_analysis,time_hotness,block_divergence,roofline,memory_waste"


def test_the_charts_show_the_tools_figures(bench):
    use_profiled_h100(bench)
    program = build_patterns(bench.folder)
    script = " && ".join(f'"$0" {case}' for case in ("tile", "uneven", "product 32", "ranges"))
    command = on_h100(program.with_name("sh"))[:-1]
    assert (
        bench.run("profile", "-t", TOOLS, "--granularity", 1024, "--", *command, "sh", "-c", script, program).status
        == 0
    )
    with chromium() as browser, opened_report(browser, bench) as page:
        assert headlines(page) == ["8 launches, with a peak of 12 KiB"]
        assert plotted(page, "Memory over time")["allocated"]["y"][:6] == [256, 260, 516, 260, 256, 0]
        choose(page, "Buffer", "reverse: allocation 2")
        assert plotted(page, "Heat map")[None]["z"] == [[2]] + [[0]] * 7 + [[2]]
        choose(page, "Kernel", "staircase")
        assert plotted(page, "Accesses by block")["writes"]["y"] == [0, 32, 64, 96]
        assert plotted(page, "Hotness over time")[None]["z"][0] == [64] + [0] * 7
        assert plotted(page, "Hot memory")[None]["z"][0] == [512] * 4
        assert 16 / 3 in plotted(page, "Roofline")["measured"]["x"]
        if path := os.environ.get("PROFILE_SCREENSHOT"):
            page.screenshot(path=path, full_page=True)
        card = page.get_by_label("app_analysis")
        card.get_by_text("ranges (").click()
        assert card.get_by_text("<nvtx>").is_visible()
        card.get_by_text("buffers (").click()
        card.locator("td summary").first.click()
        assert "main  " in card.locator("pre").first.inner_text()
