#pragma once

#include <cmath>
#include <vector>

namespace convoy {

// A Transformer's fixed position table, [positions, width]: sines in the first half of each row, and cosines in the
// second. Each row is the one before, turned: in double that is exact to a float's precision, and far quicker than
// sines.
inline std::vector<float> sinusoids(int positions, int width) {
  const int half = width / 2;
  std::vector<double> sine(half), cosine(half, 1), turn_sine(half), turn_cosine(half);
  for (int i = 0; i < half; ++i) {
    const double frequency = std::pow(10000.0, -static_cast<double>(i) / half);
    turn_sine[i] = std::sin(frequency);
    turn_cosine[i] = std::cos(frequency);
  }
  std::vector<float> table(static_cast<size_t>(positions) * width);
  for (size_t row = 0; row < table.size(); row += width) {
    for (int i = 0; i < half; ++i) {
      const double old_sine = sine[i], old_cosine = cosine[i];
      table[row + i] = static_cast<float>(old_sine);
      table[row + half + i] = static_cast<float>(old_cosine);
      sine[i] = old_sine * turn_cosine[i] + old_cosine * turn_sine[i];
      cosine[i] = old_cosine * turn_cosine[i] - old_sine * turn_sine[i];
    }
  }
  return table;
}

}  // namespace convoy
