// What every matcher shares: the search's geometry, and the choice among a pixel's candidates.
// Candidate i of left pixel x is the right pixel x - (first + i). COST is the type of its cost,
// INDEX that of i, and COST_MASK and INDEX_MASK are their signed twins.
#include "stereo/lanes.cl"

// As in engines/stereo/matching.hpp.
typedef struct {
  int width, height;
  int left, top, columns, rows;
  int first, count;
  int radius;
  int uniqueness, tolerance;
  int shift;
  int cap;
  int step_penalty, jump_penalty;
} Search;

#define NO_COST ((COST) ~(COST)0)

typedef VECTOR(COST) Costs;
typedef VECTOR(COST_MASK) CostMask;
typedef VECTOR(INDEX) Indices;

// The first cheapest candidate so far. The rival is the cheapest that is not next to it. The
// sub-pixel fit uses `before`, `at` and `after`, which may be of another cost than the one ranked.
typedef struct {
  Indices index;
  Costs best, rival;
  Costs before, at, after;
  Costs earlier_best, last;
} Winner;

static inline Winner no_winner(void) {
  const Costs none = ALL(COST, NO_COST);
  const Winner winner = {ALL(INDEX, 0), none, none, none, none, none, none, none};
  return winner;
}

static inline CostMask last_one_won(const Winner* winner) {
  return winner->best < winner->earlier_best;
}

// Candidates must come in order, without gaps.
static inline void consider(Winner* winner, Indices index, Costs cost, Costs fitted) {
  const CostMask wins = cost < winner->best, just_won = last_one_won(winner);
  const Costs rival = just_won ? winner->rival : LESSER(winner->rival, cost);
  winner->rival = wins ? winner->earlier_best : rival;
  winner->index = CONVERT(INDEX_MASK, wins) ? index : winner->index;
  winner->before = wins ? winner->last : winner->before;
  winner->at = wins ? fitted : winner->at;
  winner->after = just_won ? fitted : winner->after;
  winner->earlier_best = winner->best;
  winner->best = LESSER(winner->best, cost);
  winner->last = fitted;
}

static inline Ints is_ambiguous(const Winner* winner, const Search* search) {
  if (search->uniqueness < 0) return ALL(int, 0);
  return CONVERT(float, winner->rival) * 100.0f <=
         CONVERT(float, winner->best) * (float)(100 + search->uniqueness);
}

static inline bool views_agree(int left_index, int right_index, const Search* search) {
  return (uint)(left_index - right_index + search->tolerance) <= 2U * search->tolerance;
}
