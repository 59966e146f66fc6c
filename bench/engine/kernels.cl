// The benchmark's kernels. kernels.cu has the same six, line for line.

#define TILE 16
#define GROUP 256

kernel void saxpy(global const float* x, global float* y, int n) {
  int i = get_global_id(0);
  if (i < n) y[i] = 2.5f * x[i] + y[i];
}

kernel void sgemm(global const float* a, global const float* b, global float* c, int n) {
  local float tile_a[TILE][TILE], tile_b[TILE][TILE];
  int x = get_local_id(0), y = get_local_id(1);
  int column = get_group_id(0) * TILE + x, row = get_group_id(1) * TILE + y;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    tile_a[y][x] = a[row * n + start + x];
    tile_b[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int k = 0; k < TILE; ++k) sum += tile_a[y][k] * tile_b[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}

kernel void reduction(global const float* in, global float* sums, int n) {
  local float partial[GROUP];
  int t = get_local_id(0), i = get_group_id(0) * GROUP + t;
  partial[t] = i < n ? in[i] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int step = GROUP / 2; step > 0; step /= 2) {
    if (t < step) partial[t] += partial[t + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0) sums[get_group_id(0)] = partial[0];
}

kernel void transpose(global const float* in, global float* out, int n) {
  local float tile[TILE][TILE + 1];
  int x = get_local_id(0), y = get_local_id(1);
  int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
  tile[y][x] = in[(top + y) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(left + y) * n + top + x] = tile[x][y];
}

kernel void stencil(global const float* in, global float* out, int n) {
  int x = get_global_id(0), y = get_global_id(1);
  int i = y * n + x;
  if (x > 0 && x < n - 1 && y > 0 && y < n - 1) out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

kernel void histogram(global const unsigned* in, global unsigned* bins, int n) {
  local unsigned counts[GROUP];
  int t = get_local_id(0);
  counts[t] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_group_id(0) * GROUP + t; i < n; i += get_num_groups(0) * GROUP)
    atomic_add(&counts[in[i] % GROUP], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&bins[t], counts[t]);
}
