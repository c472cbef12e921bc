// A word index. Nearly all its time goes to the standard library's sorts, maps, hash tables and strings.
#include <Python.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

namespace words {

struct Entry {
    std::string word;
    uint32_t count;
    uint32_t first;
};

static uint32_t next(uint64_t &state) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 33;
}

std::vector<std::string> make_text(long length) {
    uint64_t state = 1;
    std::vector<std::string> text;
    for (long at = 0; at < length; at++) {
        uint64_t word_state = next(state) % (1 + next(state) % 3000);
        std::string word;
        for (uint32_t letters = 3 + next(word_state) % 9; letters; letters--)
            word.push_back('a' + next(word_state) % 26);
        if (word[0] == 'q')
            word += "-with-a-long-ending-on-the-heap";
        text.push_back(std::move(word));
    }
    return text;
}

std::vector<Entry> count_words(const std::vector<std::string> &text) {
    std::unordered_map<std::string, Entry> entries;
    for (uint32_t at = 0; at < text.size(); at++) {
        Entry &entry = entries[text[at]];
        if (entry.count++ == 0) {
            entry.word = text[at];
            entry.first = at;
        }
    }
    std::vector<Entry> ranked;
    for (const auto &pair : entries)
        ranked.push_back(pair.second);
    std::sort(ranked.begin(), ranked.end(), [](const Entry &a, const Entry &b) {
        return a.count != b.count ? a.count > b.count : a.word < b.word;
    });
    return ranked;
}

uint64_t measure_gaps(const std::vector<std::string> &text) {
    std::map<std::string, std::vector<int>> places;
    for (size_t at = 0; at < text.size(); at++)
        places[text[at]].push_back(at);
    std::vector<int> gaps;
    for (const auto &pair : places)
        for (size_t at = 1; at < pair.second.size(); at++)
            gaps.push_back(pair.second[at] - pair.second[at - 1]);
    std::stable_sort(gaps.begin(), gaps.end());
    return gaps[gaps.size() / 2] + (std::lower_bound(gaps.begin(), gaps.end(), 100) - gaps.begin());
}

uint64_t slide_window(long length) {
    uint64_t state = 7, total = 0;
    std::set<uint32_t> window;
    std::unordered_map<uint32_t, uint32_t> seen;
    std::vector<uint64_t> numbers;
    for (long at = 0; at < length; at++) {
        uint32_t number = next(state) % 5000;
        window.insert(number);
        if (window.size() > 200)
            window.erase(window.begin());
        if (seen.find(number ^ 1) != seen.end())
            total++;
        seen[number]++;
        numbers.push_back(next(state));
    }
    std::sort(numbers.begin(), numbers.end(), [](uint64_t a, uint64_t b) { return a % 1024 < b % 1024; });
    return total + numbers[0] % 1024;
}

uint64_t search(const std::vector<Entry> &ranked) {
    std::string joined;
    for (const Entry &entry : ranked)
        joined += entry.word + ":" + std::to_string(entry.count) + " ";
    uint64_t total = 0;
    for (size_t start = 0, end; (end = joined.find(' ', start)) != std::string::npos; start = end + 1) {
        std::string field = joined.substr(start, end - start);
        std::reverse(field.begin(), field.end());
        total += std::count(field.begin(), field.end(), 'e');
    }
    return total;
}

}  // namespace words

static PyObject *run(PyObject *, PyObject *argument) {
    long length = PyLong_AsLong(argument);
    std::vector<std::string> text = words::make_text(length);
    uint64_t total = words::search(words::count_words(text));
    total += words::measure_gaps(text);
    total += words::slide_window(length);
    return PyLong_FromUnsignedLongLong(total);
}

static PyMethodDef methods[] = {{"run", run, METH_O, nullptr}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "containers", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_containers() { return PyModule_Create(&module); }
