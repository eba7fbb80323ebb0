// Prints a generated English-Spanish corpus as TSV, for the demo and the tests. Its small grammar has what makes the
// pair of languages interesting: gender and number agreement, adjectives after the noun, conjugation, and dropped
// subjects.
//   usage: demo_corpus PAIRS
#include <fmt/format.h>

#include <array>
#include <set>
#include <string>

#include "base/random.h"

namespace {

using convoy::Random;
using std::string;

struct Phrase {
  string english, spanish;
  int person = 0;  // of a subject: I, you, he or she, we, they
};

struct Noun {
  const char *english, *spanish;
  bool feminine;
};

struct Verb {
  const char *english, *stem;
  char vowel;
};

constexpr std::array<Noun, 8> kPeople = {{{"boy", "niño", false},
                                          {"girl", "niña", true},
                                          {"cat", "gato", false},
                                          {"dog", "perro", false},
                                          {"teacher", "maestra", true},
                                          {"friend", "amigo", false},
                                          {"sister", "hermana", true},
                                          {"student", "estudiante", false}}};
constexpr std::array<Noun, 10> kThings = {{{"book", "libro", false},
                                           {"house", "casa", true},
                                           {"car", "coche", false},
                                           {"table", "mesa", true},
                                           {"apple", "manzana", true},
                                           {"hat", "sombrero", false},
                                           {"chair", "silla", true},
                                           {"shoe", "zapato", false},
                                           {"shirt", "camisa", true},
                                           {"plate", "plato", false}}};
constexpr std::array<std::pair<const char*, const char*>, 6> kAdjectives = {
    {{"red", "roj"}, {"white", "blanc"}, {"small", "pequeñ"}, {"new", "nuev"}, {"old", "viej"}, {"pretty", "bonit"}}};
constexpr std::array<Verb, 7> kVerbs = {{{"buy", "compr", 'a'},
                                         {"need", "necesit", 'a'},
                                         {"sell", "vend", 'e'},
                                         {"paint", "pint", 'a'},
                                         {"hide", "escond", 'e'},
                                         {"clean", "limpi", 'a'},
                                         {"break", "romp", 'e'}}};

template <class Items>
const auto& any_of(const Items& items, Random& random) {
  return items.at(random.below(items.size()));
}

Phrase noun_phrase(const Noun& noun, Random& random) {
  const bool plural = random.below(2) == 0, near = random.below(3) == 0;
  const string s = plural ? "s" : "", ending = (noun.feminine ? "a" : "o") + s;
  const bool bare = !plural && !noun.feminine;
  Phrase phrase{near ? (plural ? "these " : "this ") : "the ",
                near ? (bare ? "este" : "est" + ending) : (bare ? "el" : "l" + ending), plural ? 4 : 2};
  phrase.spanish += fmt::format(" {}{}", noun.spanish, s);
  if (random.below(2) == 0) {
    const auto& [english, stem] = any_of(kAdjectives, random);
    phrase.english += fmt::format("{} ", english);
    phrase.spanish += fmt::format(" {}{}", stem, ending);
  }
  phrase.english += noun.english + s;
  return phrase;
}

string sentence_case(string text) {
  text.erase(0, text.find_first_not_of(' '));
  text[0] = static_cast<char>(std::toupper(text[0]));
  return text + ".";
}

Phrase sentence(Random& random) {
  const std::array<Phrase, 6> pronouns = {
      {{"I", "", 0}, {"you", "", 1}, {"he", "él", 2}, {"she", "ella", 2}, {"we", "", 3}, {"they", "", 4}}};
  const Phrase subject = random.below(2) == 0 ? any_of(pronouns, random) : noun_phrase(any_of(kPeople, random), random);
  const Phrase object = noun_phrase(any_of(kThings, random), random);
  const Verb& verb = any_of(kVerbs, random);
  const bool negated = random.below(3) == 0, third = subject.person == 2;
  const string english =
      negated ? fmt::format("{} not {}", third ? "does" : "do", verb.english) : verb.english + string(third ? "s" : "");
  const string ending =
      subject.person == 0 ? "o" : verb.vowel + string(std::array{"", "s", "", "mos", "n"}.at(subject.person));
  return {sentence_case(fmt::format("{} {} {}", subject.english, english, object.english)),
          sentence_case(
              fmt::format("{} {}{}{} {}", subject.spanish, negated ? "no " : "", verb.stem, ending, object.spanish))};
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const size_t pairs = argc == 2 ? std::strtoul(argv[1], nullptr, 10) : 0;
  if (pairs == 0 || pairs > 100'000) {
    fmt::print(stderr, "usage: demo_corpus PAIRS, from 1 to 100000\n");
    return 2;
  }
  Random random{1};
  for (std::set<string> seen; seen.size() < pairs;) {
    const Phrase pair = sentence(random);
    if (seen.insert(pair.english).second) fmt::print("{}\t{}\n", pair.english, pair.spanish);
  }
}
