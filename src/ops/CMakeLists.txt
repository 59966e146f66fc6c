warpgauge_layer(ops PUBLIC wg_report PRIVATE wg_kernel wg_store)
