#include "server/physics/tree/terms.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/str_format.h"

namespace orrery::physics {
namespace {

using Powers = std::array<int, 3>;

int Degree(const Powers& term) { return term[0] + term[1] + term[2]; }

int Number(const Powers& term) {
  const int rest = term[1] + term[2];
  return TermCount(Degree(term) - 1) + rest * (rest + 1) / 2 + term[2];
}

// The axis of the least power that is not 0: the recurrence is cheapest along it.
int Axis(const Powers& term) {
  return std::min({0, 1, 2}, [&](int a, int b) { return term[a] - 1U < term[b] - 1U; });
}

int Lowered(Powers term, int by) {
  int& power = term[Axis(term)];
  power = std::max(0, power - by);
  return Number(term);
}

}  // namespace

std::string TermLists(int order) {
  std::vector<Powers> terms;
  for (int degree = 0; degree <= order; ++degree) {
    for (int rest = 0; rest <= degree; ++rest) {
      for (int z = 0; z <= rest; ++z) terms.push_back({degree - rest, rest - z, z});
    }
  }

  std::string text = "#define FOR_TERMS(X)";
  for (int t = 1; t < TermCount(order); ++t) {
    const Powers& term = terms[t];
    absl::StrAppendFormat(&text, " \\\nX(%d,%d,%d,%d,%d)", t, Degree(term), Lowered(term, 1),
                          Axis(term), term[Axis(term)]);
  }

  text += "\n#define FOR_PRODUCTS(X)";
  for (const Powers& a : terms) {
    const int partners = TermCount(order - Degree(a));
    for (int t = 0; t < partners; ++t) {
      const Powers& b = terms[t];
      absl::StrAppendFormat(&text, " \\\nX(%d,%d,%d,%d,%d,%d)", Number(a), Degree(a), t, Degree(b),
                            Number({a[0] + b[0], a[1] + b[1], a[2] + b[2]}), t + 1 == partners);
    }
  }

  text += "\n#define FOR_RECURRENCE(SEED, STEP)";
  for (int k = order; k >= 0; --k) {
    for (int t = TermCount(order - k) - 1; t > 0; --t) {
      const Powers& term = terms[t];
      absl::StrAppendFormat(&text, " \\\nSTEP(%d,%d,%d,%d,%d)", t, Axis(term), Lowered(term, 1),
                            Lowered(term, 2), term[Axis(term)] - 1);
    }
    absl::StrAppendFormat(&text, " \\\nSEED(%d)", k);
  }
  return text + "\n";
}

}  // namespace orrery::physics
