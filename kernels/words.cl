// Work on buffers as plain 64-bit words.
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

// Each work-group sums word first + i times 2i + 1 over one slab, and writes that from `slot` on.
kernel void checksum(global const ulong* words, ulong first, ulong count, global ulong* sums,
                     int slot) {
  local ulong total;
  if (get_local_id(0) == 0) total = 0;
  const ulong slab = (count + get_num_groups(0) - 1) / get_num_groups(0);
  const ulong begin = get_group_id(0) * slab, end = min(count, begin + slab);
  ulong sum = 0;
  for (ulong i = begin + get_local_id(0); i < end; i += get_local_size(0)) {
    sum += words[first + i] * (2 * i + 1);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  atom_add(&total, sum);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) sums[slot + get_group_id(0)] = total;
}

kernel void add_words(global ulong* sums, ulong first, global const ulong* terms, ulong count) {
  const size_t i = get_global_id(0);
  if (i < count) sums[first + i] += terms[i];
}
