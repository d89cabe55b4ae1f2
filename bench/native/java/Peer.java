import java.util.Arrays;
import java.util.Scanner;
import java.util.concurrent.Callable;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.RecursiveTask;
import java.util.function.IntToLongFunction;
import java.util.function.LongSupplier;

/**
 * The workloads on a ForkJoinPool. The Go files of the same names describe them, and contender.go describes
 * the protocol. Arguments: WORKLOAD SIZE GRAIN THREADS, where 0 threads is plain Java.
 */
public final class Peer {
  static final long GOLDEN = 0x9e3779b97f4a7c15L;

  static long hash(long x) {
    x += GOLDEN;
    x = (x ^ x >>> 30) * 0xbf58476d1ce4e5b9L;
    x = (x ^ x >>> 27) * 0x94d049bb133111ebL;
    return x ^ x >>> 31;
  }

  static long spin(long seed, int steps) {
    long x = seed * GOLDEN | 1;
    for (int i = 0; i < steps; i++) {
      x ^= x << 13;
      x ^= x >>> 7;
      x ^= x << 17;
    }
    return x >>> 54;
  }

  static long fold(long sum, long x) {
    return (sum + x) * GOLDEN;
  }

  /** Forks one operand; the caller computes the other and then joins. */
  static RecursiveTask<Long> fork(LongSupplier operand) {
    var task = new RecursiveTask<Long>() {
      @Override
      protected Long compute() {
        return operand.getAsLong();
      }
    };
    task.fork();
    return task;
  }

  static long fibPlain(int n) {
    return n < 2 ? n : fibPlain(n - 1) + fibPlain(n - 2);
  }

  /** Written out, without a lambda, since this workload measures the cost of a fork. */
  static final class Fib extends RecursiveTask<Long> {
    final int n;

    Fib(int n) {
      this.n = n;
    }

    @Override
    protected Long compute() {
      return of(n);
    }

    static long of(int n) {
      if (n < 2) return n;
      var right = new Fib(n - 2).fork();
      return of(n - 1) + right.join();
    }
  }

  record Node(Node left, Node right, long value) {}

  static Node grow(int depth, long id) {
    return depth == 0 ? null : new Node(grow(depth - 1, 2 * id), grow(depth - 1, 2 * id + 1), hash(id) >>> 54);
  }

  static long sumPlain(Node t) {
    return t == null ? 0 : t.value + sumPlain(t.left) + sumPlain(t.right);
  }

  static long sum(Node t) {
    if (t == null) return 0;
    var right = fork(() -> sum(t.right));
    return t.value + sum(t.left) + right.join();
  }

  static long queensPlain(int open, int left, int right) {
    long n = open == 0 ? 1 : 0;
    for (int untried = open & ~(left | right); untried != 0; untried &= untried - 1) {
      int q = untried & -untried;
      n += queensPlain(open & ~q, (left | q) << 1, (right | q) >>> 1);
    }
    return n;
  }

  static long queens(int open, int left, int right, int untried) {
    if (untried == 0) return open == 0 ? 1 : 0;
    int q = untried & -untried, o = open & ~q, l = (left | q) << 1, r = (right | q) >>> 1;
    var rest = fork(() -> queens(open, left, right, untried & ~q));
    return queens(o, l, r, o & ~(l | r)) + rest.join();
  }

  static long leftLeaves(long h, long leaves) {
    long few = 1 + ((h >>> 32) * (leaves / 8) >>> 32);
    return (h & 1) == 1 ? leaves - few : few;
  }

  static long searchPlain(long seed, long leaves) {
    if (leaves == 1) return seed & 1023;
    long h = hash(seed), n = leftLeaves(h, leaves);
    return searchPlain(h, n) + searchPlain(h + 1, leaves - n);
  }

  static long search(long seed, long leaves) {
    if (leaves == 1) return seed & 1023;
    long h = hash(seed), n = leftLeaves(h, leaves);
    var right = fork(() -> search(h + 1, leaves - n));
    return search(h, n) + right.join();
  }

  static long chainPlain(int n, int grain) {
    return n == 0 ? 0 : spin(n, grain) + chainPlain(n - 1, grain);
  }

  static long leftChain(int n, int grain) {
    if (n == 0) return 0;
    var leaf = fork(() -> spin(n, grain));
    return leftChain(n - 1, grain) + leaf.join();
  }

  static long rightChain(int n, int grain) {
    if (n == 0) return 0;
    var rest = fork(() -> rightChain(n - 1, grain));
    return spin(n, grain) + rest.join();
  }

  record Result(long took, long answer) {}

  static Callable<Result> timed(LongSupplier f) {
    return () -> {
      long began = System.nanoTime(), answer = f.getAsLong();
      return new Result(System.nanoTime() - began, answer);
    };
  }

  static Callable<Result> sort(boolean par, int n) {
    var s = new double[n];
    return () -> {
      Arrays.setAll(s, i -> (hash(i) >>> 11) * 0x1p-53);
      long began = System.nanoTime();
      if (par) Arrays.parallelSort(s);
      else Arrays.sort(s);
      long took = System.nanoTime() - began;
      return new Result(took, Arrays.stream(s).mapToLong(Double::doubleToRawLongBits).reduce(0, Peer::fold) >>> 33);
    };
  }

  static Callable<Result> flat(boolean par, boolean uneven, int n, int grain) {
    var out = new long[n];
    IntToLongFunction item = i -> spin(i, uneven && (hash(i) & 63) == 0 ? grain * 256 : grain);
    return () -> {
      Arrays.fill(out, 0);
      long began = System.nanoTime();
      if (par) Arrays.parallelSetAll(out, item);
      else Arrays.setAll(out, item);
      long took = System.nanoTime() - began;
      return new Result(took, Arrays.stream(out).reduce(0, Peer::fold) >>> 33);
    };
  }

  static Callable<Result> job(String name, boolean par, int n, int grain) {
    return switch (name) {
      case "fib" -> timed(() -> par ? Fib.of(n) : fibPlain(n));
      case "tree" -> {
        var root = grow(n, 1);
        yield timed(() -> par ? sum(root) : sumPlain(root));
      }
      case "queens" -> {
        int all = (1 << n) - 1;
        yield timed(() -> par ? queens(all, 0, 0, all) : queensPlain(all, 0, 0));
      }
      case "unbalanced" -> timed(() -> par ? search(1, n) : searchPlain(1, n));
      case "left-20us", "left-200us" -> timed(() -> par ? leftChain(n, grain) : chainPlain(n, grain));
      case "right-20us", "right-200us" -> timed(() -> par ? rightChain(n, grain) : chainPlain(n, grain));
      case "sort" -> sort(par, n);
      case "loop-tiny" -> flat(par, false, n, grain);
      case "loop-uneven" -> flat(par, true, n, grain);
      default -> throw new IllegalArgumentException("no workload " + name);
    };
  }

  public static void main(String[] args) throws Exception {
    int threads = Integer.parseInt(args[3]);
    var job = job(args[0], threads > 0, Integer.parseInt(args[1]), Integer.parseInt(args[2]));
    var pool = new ForkJoinPool(Math.max(threads, 1));
    for (var in = new Scanner(System.in); in.hasNextLong(); ) {
      long turn = in.nextLong(), began = System.nanoTime();
      var reply = new StringBuilder();
      do {
        Result r = threads == 0 ? job.call() : pool.submit(job).get();
        reply.append(r.took).append(' ').append(r.answer).append(' ');
      } while (System.nanoTime() - began < turn);
      System.out.println(reply);
    }
  }
}
