warpgauge_layer(model PUBLIC wg_base wg_stats)
