// The cascade itself, for one window (LANES 1) or for sixteen side by side (LANES 16). A window is
// a pointer into the integral images, and a node holds its corners as offsets from it, so one build
// serves every model with its kind of feature (LBP 0 or 1). engines/cascade/tables.hpp and
// batch.hpp declare the same structures.
//
// Devices must agree on every decision, so the floats use only rounded products and sums.
#include "common/unaligned.cl"
#pragma OPENCL FP_CONTRACT OFF

#if LANES == 16
typedef int16 Int;
typedef uint16 Uint;
typedef float16 Float;
#define LANEWISE(function) function##16
#define LOAD(pointer) LOAD_VECTOR(uint, 16, pointer)
#else
typedef int Int;
typedef uint Uint;
typedef float Float;
#define LANEWISE(function) function
#define LOAD(pointer) (*(pointer))
#endif

#define INLINE static inline __attribute__((always_inline))

enum { TWO_BOXES, SHARED_EDGE, THREE_BOXES };

typedef struct {
#if LBP
  int columns[4], rows[4];
  uint subset[8];
#else
  int corners[3][4];
  float weights[3], threshold;
#endif
  int left, right;  // odd: 2 n + 1 for the later node n; even: a leaf's vote
  int next_tree;    // in a root, the node after its tree; otherwise 0
  int shape;
} Node;

typedef struct {
  int first, end, threshold;
  int pack_at, repack_at;  // see search_cpu.cl
} Stage;

typedef struct {
  int frame, step, rows, columns;  // of windows
  int width, height;               // in pixels
  int column_taps, row_taps;       // where its taps start
  int first_window, first_row;     // its place among the batch's windows and table rows
} Band;

typedef struct {
  int image_width, image_rows, window_width, window_height;
  int band_count, stage_count, node_count;
  int row, odd_columns;  // with a step of 2, a table row holds its even columns first
  int tilted, squares;   // from the plain integral image to the others; 0 if there is none
  float inverse_area;    // of the inner box
} Batch;

INLINE int table_column(const Batch* batch, int step, int x) {
  return step == 1 ? x : (x >> 1) + (x & 1) * batch->odd_columns;
}

// The table of nodes holds one set for a step of 1, then one for a step of 2.
INLINE global const Node* nodes_for(const Batch* batch, global const Node* nodes, int step) {
  return nodes + (step - 1) * batch->node_count;
}

INLINE Float to_float(Uint wrapped) { return LANEWISE(convert_float)(LANEWISE(as_int)(wrapped)); }

INLINE Uint box_sum(global const uint* window, int a, int b, int c, int d) {
  return LOAD(window + a) - LOAD(window + b) - LOAD(window + c) + LOAD(window + d);
}

#if LBP

INLINE Float contrast_norm(const Batch* batch, global const uint* window, int step) { return 1; }

INLINE Int decide(global const Node* node, global const uint* window, Float norm) {
  Uint strips[4][3];
#pragma unroll
  for (int y = 0; y < 4; ++y) {
    global const uint* row = window + node->rows[y];
#pragma unroll
    for (int x = 0; x < 3; ++x) {
      strips[y][x] = LOAD(row + node->columns[x + 1]) - LOAD(row + node->columns[x]);
    }
  }
  const Uint centre = strips[2][1] - strips[1][1];
  // With ?: in place of select, Oclgrind 21 gets a vector's choice between 1 and 0 wrong.
#define IF_LIT(x, y, a, b) select((Uint)(b), (Uint)(a), strips[y + 1][x] - strips[y][x] >= centre)
  // The top three cells pick a word of the subset, and the other five a bit in it.
#define WORD_OF_FOUR(s) IF_LIT(1, 0, IF_LIT(2, 0, (s)[3], (s)[2]), IF_LIT(2, 0, (s)[1], (s)[0]))
  const Uint word = IF_LIT(0, 0, WORD_OF_FOUR(node->subset + 4), WORD_OF_FOUR(node->subset));
  const Uint bit = IF_LIT(2, 1, 16, 0) | IF_LIT(2, 2, 8, 0) | IF_LIT(1, 2, 4, 0) |
                   IF_LIT(0, 2, 2, 0) | IF_LIT(0, 1, 1, 0);
  return (word >> bit & 1) != 0 ? (Int)node->left : (Int)node->right;
}

#else

// 1 / (area x standard deviation) of the window less its rim, or 0 if it is too flat to try.
INLINE Float contrast_norm(const Batch* batch, global const uint* window, int step) {
  const int left = table_column(batch, step, 1);
  const int right = table_column(batch, step, batch->window_width - 1);
  const int top = batch->row, bottom = (batch->window_height - 1) * batch->row;
  const Uint sum = box_sum(window, top + left, top + right, bottom + left, bottom + right);
  const Uint squares =
      box_sum(window + batch->squares, top + left, top + right, bottom + left, bottom + right);

  const uint count = (batch->window_width - 2) * (batch->window_height - 2);
  const float area = count;
  const Uint mean = LANEWISE(as_uint)(LANEWISE(convert_int)(to_float(sum) * batch->inverse_area));
  const Uint rest = sum - mean * count;
  const Float spread =
      area * to_float(squares - mean * (sum + rest)) - to_float(rest) * to_float(rest);
  Float root = LANEWISE(as_float)(0x5F375A86U - (LANEWISE(as_uint)(spread) >> 1));
#pragma unroll
  for (int round = 0; round < 3; ++round) root += root * (0.5f - 0.5f * spread * root * root);
  return spread > 100 * area * area ? root : (Float)0;
}

INLINE Uint edge(global const uint* window, global const int* ends) {
  return LOAD(window + ends[0]) - LOAD(window + ends[1]);
}

INLINE Int decide(global const Node* node, global const uint* window, Float norm) {
  Uint near = edge(window, node->corners[0]);
  Float value = node->weights[0] * to_float(near - edge(window, node->corners[0] + 2));
  if (node->shape != SHARED_EDGE) near = edge(window, node->corners[1]);
  value += node->weights[1] * to_float(near - edge(window, node->corners[1] + 2));
  if (node->shape == THREE_BOXES) {
    near = edge(window, node->corners[2]);
    value += node->weights[2] * to_float(near - edge(window, node->corners[2] + 2));
  }
  return value * norm < node->threshold ? (Int)node->left : (Int)node->right;
}

#endif

// The total vote of whole trees. All windows try all nodes, in order, and heed those that they have
// reached, so that no branch depends on a window.
INLINE Int votes_of(global const Node* nodes, int first, int end, global const uint* window,
                    Float norm) {
  Int votes = 0, link = 0;
  for (int n = first; n < end; ++n) {
    const Int next = decide(nodes + n, window, norm);
    if (nodes[n].next_tree != 0) {
      votes += link;
      link = next;
    } else {
      link = link == 2 * n + 1 ? next : link;
    }
  }
  return votes + link;
}

INLINE Int passes(global const Stage* stage, global const Node* nodes, global const uint* window,
                  Float norm) {
  return votes_of(nodes, stage->first, stage->end, window, norm) >= stage->threshold;
}
