// Names that are hard to match. A comment with an @ names its line.
#include <cstdio>
#include <vector>

namespace geo {
namespace {
struct Grid {
  std::vector<int> cells;
  int at(int i) const {
    return cells.data()[i]; // @at-int
  }
  int at(const char *name) const {
    return at(name[0] - '0'); // @at-name
  }
  bool operator<(const Grid &other) const {
    return at("4") < other.at(0); // @less
  }
};
} // namespace

template <class T> T twice(T value) {
  return value + value; // @twice
}

int compare() {
  Grid grid{std::vector<int>(4)};
  auto smaller = [&](const Grid &other) {
    return grid < other; // @lambda
  };
  return smaller(grid); // @compare
}
} // namespace geo

int main(int argc, char **) {
  std::printf("%d %f\n", geo::twice(argc), geo::twice(0.5 * argc));
  return geo::compare(); // @main
}
