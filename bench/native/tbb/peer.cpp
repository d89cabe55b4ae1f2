// The workloads in oneTBB. The Go files of the same names describe them, and contender.go describes
// the protocol. Arguments: WORKLOAD SIZE GRAIN THREADS, where 0 threads is plain C++.

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/parallel_sort.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <functional>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using u64 = std::uint64_t;
using i64 = std::int64_t;
constexpr u64 golden = 0x9e3779b97f4a7c15;

u64 hash(u64 x) {
  x += golden;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

u64 spin(u64 seed, u64 steps) {
  u64 x = seed * golden | 1;
  for (u64 i = 0; i < steps; i++) {
    x ^= x << 13;
    x ^= x >> 7;
    x ^= x << 17;
  }
  return x >> 54;
}

u64 fold(u64 sum, u64 x) { return (sum + x) * golden; }

// a() + b(), by parallel_invoke or by plain calls.
template <bool Par, class A, class B>
u64 add(A a, B b) {
  u64 x, y;
  if constexpr (Par) {
    // The caller runs the last function itself, so a comes last.
    tbb::parallel_invoke([&] { y = b(); }, [&] { x = a(); });
  } else {
    x = a();
    y = b();
  }
  return x + y;
}

// The empty asm keeps both calls, which the optimiser would otherwise merge or loop.
[[gnu::noinline]] u64 fibPlain(u64 n) {
  if (n < 2) return n;
  u64 a = fibPlain(n - 1), b = fibPlain(n - 2);
  asm volatile("" : "+r"(b));
  return a + b;
}

u64 fib(u64 n) {
  if (n < 2) return n;
  return add<true>([=] { return fib(n - 1); }, [=] { return fib(n - 2); });
}

struct Node {
  std::unique_ptr<Node> left, right;
  u64 value;
};

std::unique_ptr<Node> grow(u64 depth, u64 id) {
  if (depth == 0) return nullptr;
  auto t = std::make_unique<Node>();
  *t = {grow(depth - 1, 2 * id), grow(depth - 1, 2 * id + 1), hash(id) >> 54};
  return t;
}

template <bool Par>
u64 sum(const Node* t) {
  if (!t) return 0;
  return t->value + add<Par>([=] { return sum<Par>(t->left.get()); }, [=] { return sum<Par>(t->right.get()); });
}

struct Board {
  std::uint32_t open, left, right, untried;

  Board take() const {
    auto q = untried & -untried, o = open & ~q, l = (left | q) << 1, r = (right | q) >> 1;
    return {o, l, r, o & ~(l | r)};
  }
  Board skip() const { return {open, left, right, untried & (untried - 1)}; }
};

template <bool Par>
u64 queens(Board b) {
  if (b.untried == 0) return b.open == 0;
  if (Par) return add<Par>([=] { return queens<Par>(b.take()); }, [=] { return queens<Par>(b.skip()); });
  u64 n = 0;
  for (; b.untried != 0; b = b.skip()) n += queens<Par>(b.take());
  return n;
}

template <bool Par>
u64 search(u64 seed, u64 leaves) {
  if (leaves == 1) return seed & 1023;
  u64 h = hash(seed), n = 1 + ((h >> 32) * (leaves / 8) >> 32);
  if (h & 1) n = leaves - n;
  return add<Par>([=] { return search<Par>(h, n); }, [=] { return search<Par>(h + 1, leaves - n); });
}

template <bool Par>
u64 chain(bool leftDeep, u64 n, u64 grain) {
  if (n == 0) return 0;
  auto leaf = [=] { return spin(n, grain); };
  auto rest = [=] { return chain<Par>(leftDeep, n - 1, grain); };
  return leftDeep ? add<Par>(rest, leaf) : add<Par>(leaf, rest);
}

// A cancelled search returns a meaningless value, but only to a node that has already cut off.
template <bool Par>
i64 alphaBeta(u64 seed, u64 depth, u64 grain, i64 alpha, i64 beta) {
  if (depth == 0) return spin(seed, grain);
  auto play = [=](u64 move, i64 a) { return -alphaBeta<Par>(hash(seed + move), depth - 1, grain, -beta, -a); };
  for (u64 move = 0; move < (Par ? 1 : 8) && alpha < beta; move++) alpha = std::max(alpha, play(move, alpha));
  if (!Par || alpha >= beta) return alpha;
  std::atomic<i64> best{alpha};
  tbb::task_group_context group;
  tbb::parallel_for(1, 8, [&](int move) {
    i64 old = best, v = play(move, old);
    while (v > old && !best.compare_exchange_weak(old, v)) {}
    if (v >= beta) group.cancel_group_execution();
  }, group);
  return best;
}

i64 now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

struct Result {
  i64 took, answer;
};
using Job = std::function<Result()>;

Job timed(std::function<i64()> f) {
  return [=] {
    i64 began = now(), answer = f();
    return Result{now() - began, answer};
  };
}

template <bool Par>
Job sort(u64 n) {
  return [s = std::vector<double>(n)]() mutable {
    for (u64 i = 0; i < s.size(); i++) s[i] = (hash(i) >> 11) * 0x1p-53;
    i64 began = now();
    Par ? tbb::parallel_sort(s.begin(), s.end()) : std::sort(s.begin(), s.end());
    i64 took = now() - began;
    u64 check = 0, bits;
    for (double x : s) {
      std::memcpy(&bits, &x, sizeof bits);
      check = fold(check, bits);
    }
    return Result{took, i64(check >> 33)};
  };
}

template <bool Par>
Job flat(bool uneven, u64 n, u64 grain) {
  return [=, out = std::vector<u64>(n)]() mutable {
    auto item = [=, at = out.data()](u64 i) { at[i] = spin(i, uneven && hash(i) % 64 == 0 ? grain * 256 : grain); };
    std::fill(out.begin(), out.end(), 0);
    i64 began = now();
    if (Par) {
      tbb::parallel_for(u64{0}, n, item);
    } else {
      for (u64 i = 0; i < n; i++) item(i);
    }
    i64 took = now() - began;
    u64 check = 0;
    for (u64 x : out) check = fold(check, x);
    return Result{took, i64(check >> 33)};
  };
}

template <bool Par>
Job job(const std::string& name, u64 n, u64 grain) {
  if (name == "fib") return timed([=] { return Par ? fib(n) : fibPlain(n); });
  if (name == "tree") return timed([root = std::shared_ptr<Node>(grow(n, 1))] { return sum<Par>(root.get()); });
  if (name == "queens") return timed([all = (1u << n) - 1] { return queens<Par>({all, 0, 0, all}); });
  if (name == "unbalanced") return timed([=] { return search<Par>(1, n); });
  if (name == "left-20us" || name == "left-200us") return timed([=] { return chain<Par>(true, n, grain); });
  if (name == "right-20us" || name == "right-200us") return timed([=] { return chain<Par>(false, n, grain); });
  if (name == "alphabeta") return timed([=] { return alphaBeta<Par>(1, n, grain, -(1 << 20), 1 << 20); });
  if (name == "sort") return sort<Par>(n);
  if (name == "loop-tiny" || name == "loop-uneven") return flat<Par>(name == "loop-uneven", n, grain);
  throw std::invalid_argument("no workload " + name);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  u64 n = std::stoull(argv[2]), grain = std::stoull(argv[3]), threads = std::stoull(argv[4]);
  tbb::global_control limit(tbb::global_control::max_allowed_parallelism, std::max<u64>(threads, 1));
  Job run = threads == 0 ? job<false>(argv[1], n, grain) : job<true>(argv[1], n, grain);
  for (i64 turn; std::cin >> turn;) {
    std::string reply;
    for (i64 began = now(); reply.empty() || now() - began < turn;) {
      Result r = run();
      reply += std::to_string(r.took) + " " + std::to_string(r.answer) + " ";
    }
    std::cout << reply << std::endl;
  }
}
