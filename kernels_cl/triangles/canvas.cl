// The canvas, and the exact share of each pixel that a triangle covers.
//
// While triangle k is fitted, a pixel holds what lies under k, how much of that shows through the
// triangles above k, and what the finished picture lacks. A change to k then costs only k's area.
// Include pack_cpu.cl or pack_gpu.cl first.

typedef struct {
  float4 under;     // red, green, blue, and the share that shows through
  float4 residual;  // the goal minus the picture, and 0
} Pixel;

// An opaque triangle lets a trace through, so that dividing by it lifts the triangle off again.
#define LEAST_TRANSMISSION 0x1p-10f

// The part of a triangle in one row of pixels. Vectors have a lane per edge.
typedef struct {
  float4 left, right;  // where the edge crosses the row
  float4 density;      // its signed height in the row, per unit of x
  int begin, end;
  int inner_begin, inner_end;  // no edge touches these pixels
  float inner;                 // and so they are covered alike
} Span;

INLINE float4 within4(float4 value, float4 low, float4 high) {
  const float4 raised = GREATER(value, low);
  return LESSER(raised, high);
}

INLINE float least3(float4 v) { return LESSER(LESSER(v.x, v.y), v.z); }
INLINE float most3(float4 v) { return GREATER(GREATER(v.x, v.y), v.z); }
INLINE float sum3(float4 v) { return v.x + v.y + v.z; }

INLINE bool touches_row(const Facet* facet, int y) {
  const float4 ys = (float4)(facet->corner[1], facet->corner[3], facet->corner[5], 0);
  return least3(ys) < y + 1 && most3(ys) > y;
}

// With a pixel to spare.
INLINE bool nears_columns(const Facet* facet, int first, int last) {
  const float4 xs = (float4)(facet->corner[0], facet->corner[2], facet->corner[4], 0);
  return least3(xs) < last + 1 && most3(xs) > first - 1;
}

// Within the columns from `first` up to `last`.
INLINE void find_span(const Facet* facet, int y, int first, int last, Span* span) {
  const float* c = facet->corner;
  const float4 xa = (float4)(c[0], c[2], c[4], c[0]), ya = (float4)(c[1], c[3], c[5], c[1]);
  const float4 xb = xa.yzxx, yb = ya.yzxx;
  const float4 enters = within4(ya, y, y + 1), leaves = within4(yb, y, y + 1);
  const int4 crosses = enters != leaves;
  const float4 slope = crosses ? (xb - xa) / (yb - ya) : 0.0f;
  const float4 from = xa + (enters - ya) * slope, to = xa + (leaves - ya) * slope;

  span->left = LESSER(from, to);
  span->right = GREATER(from, to) + 0x1p-8f;  // so that an upright edge has a width
  span->density = (leaves - enters) / (span->right - span->left);
  const float4 bounds = (float4)(least3(crosses ? span->left : MAXFLOAT),
                                 most3(crosses ? span->right : -MAXFLOAT) + 1,
                                 least3(crosses ? span->right : MAXFLOAT) + 1,
                                 most3(crosses ? span->left : -MAXFLOAT));
  const int4 columns = convert_int4(within4(bounds, first, last));
  span->begin = columns.x;
  span->end = columns.y;
  span->inner_begin = columns.z;
  span->inner_end = crosses.x & crosses.y & crosses.z ? 0 : columns.w;
  span->inner = most3(fabs(leaves - enters));
}

// Each edge adds or takes away the area to its right.
INLINE float coverage(const Span* span, int x) {
  if (x >= span->inner_begin && x < span->inner_end) return span->inner;
  const float4 from = within4(x, span->left, span->right);
  const float4 to = within4(x + 1, span->left, span->right);
  const float4 area = from - span->left + (to - from) * (x + 1 - 0.5f * (from + to));
  const float covered = fabs(sum3(span->density * area));
  return LESSER(covered, 1.0f);
}

// What a step does to the pixels of a triangle.
enum {
  BURY = 1,  // counts it among those above
  LIFT = 2,  // takes it from those above, and out of the picture
  PAINT = 4  // puts it into the picture, on top of those under
};

// `pixels[0]` is column `first` of row `y`, and its neighbours are `step` apart.
INLINE void apply(int steps, Facet facet, global Pixel* pixels, int step, int y, int first,
                  int last) {
  if (!touches_row(&facet, y) || !nears_columns(&facet, first, last)) return;
  Span span;
  find_span(&facet, y, first, last, &span);
  const float4 colour = (float4)(facet.colour[0], facet.colour[1], facet.colour[2], 0);
  for (int x = span.begin; x < span.end; ++x) {
    global Pixel* pixel = pixels + (x - first) * step;
    const float opacity = facet.alpha * coverage(&span, x);
    const float transmission = GREATER(1 - opacity, LEAST_TRANSMISSION);
    float4 under = pixel->under;
    const float4 change = (colour - under) * (opacity * (float4)(1, 1, 1, 0));
    float shows = under.w;
    if (steps & LIFT) shows = LESSER(shows / transmission, 1.0f);
    if (steps == LIFT) pixel->residual += shows * change;
    if (steps == PAINT) pixel->residual -= shows * change;
    if (steps & BURY) shows *= transmission;
    if (steps & PAINT) under += change;
    under.w = shows;
    pixel->under = under;
  }
}
