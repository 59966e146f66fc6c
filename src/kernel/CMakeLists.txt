warpgauge_layer(kernel FOLDERS build source infer check counters run compare mutate project python PUBLIC wg_target wg_ptx wg_protocol)
