// The benchmark's kernels. kernels.cu has the same ten, line for line.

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

// The addresses and the branches of the last four depend on their data.

kernel void spmv(global const int* starts, global const int* columns, global const float* values, global const float* x,
                 global float* y, int n) {
  int row = get_global_id(0);
  if (row >= n) return;
  float sum = 0;
  for (int i = starts[row]; i < starts[row + 1]; ++i) sum += values[i] * x[columns[i]];
  y[row] = sum;
}

// One step of a breadth-first search. A vertex has level 0 if it is unvisited, and level 1 if it is in the frontier.
kernel void bfs(global const int* starts, global const int* neighbours, global const int* levels, global int* is_next,
                int n) {
  int vertex = get_global_id(0);
  if (vertex >= n || levels[vertex] != 1) return;
  for (int i = starts[vertex]; i < starts[vertex + 1]; ++i) {
    if (levels[neighbours[i]] == 0) is_next[neighbours[i]] = 1;
  }
}

kernel void scatter(global const unsigned* keys, global unsigned* counts, int n) {
  int i = get_global_id(0);
  if (i < n) atomic_add(&counts[keys[i] * 2654435761u >> 16], 1);
}

kernel void collatz(global const unsigned* in, global unsigned* steps, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  unsigned count = 0;
  for (unsigned x = in[i]; x != 1; ++count) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
  steps[i] = count;
}
