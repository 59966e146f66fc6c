warpgauge_layer(kernel FOLDERS source infer check counters run python COLD_FOLDERS build compare mutate project
  PUBLIC wg_target wg_ptx wg_protocol)
