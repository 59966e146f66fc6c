warpgauge_layer(analyzers NO_HOT_LOOPS PUBLIC wg_model)
