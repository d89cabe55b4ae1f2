//! The workloads in Rayon. The Go files of the same names describe them, and contender.go describes
//! the protocol. Arguments: WORKLOAD SIZE GRAIN THREADS, where 0 threads is plain Rust.

mod dpll;

use rayon::prelude::*;
use std::hint::black_box;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};

const GOLDEN: u64 = 0x9e3779b97f4a7c15;

fn hash(x: u64) -> u64 {
    let x = x.wrapping_add(GOLDEN);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58476d1ce4e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d049bb133111eb);
    x ^ x >> 31
}

fn spin(seed: u64, steps: u64) -> u64 {
    let mut x = seed.wrapping_mul(GOLDEN) | 1;
    for _ in 0..steps {
        x ^= x << 13;
        x ^= x >> 7;
        x ^= x << 17;
    }
    x >> 54
}

fn fold(sum: u64, x: u64) -> u64 {
    sum.wrapping_add(x).wrapping_mul(GOLDEN)
}

/// a() + b(), by rayon::join or by plain calls.
#[inline(always)]
fn add<const PAR: bool>(a: impl FnOnce() -> u64 + Send, b: impl FnOnce() -> u64 + Send) -> u64 {
    let (x, y) = if PAR { rayon::join(a, b) } else { (a(), b()) };
    x + y
}

/// black_box keeps both calls, which the optimiser would otherwise turn into a loop.
#[inline(never)]
fn fib_plain(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    fib_plain(n - 1) + black_box(fib_plain(n - 2))
}

fn fib(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let (a, b) = rayon::join(|| fib(n - 1), || fib(n - 2));
    a + b
}

struct Node(Tree, Tree, u64);
type Tree = Option<Box<Node>>;

fn grow(depth: u64, id: u64) -> Tree {
    (depth > 0).then(|| {
        let mut t = black_box(Box::new(Node(None, None, hash(id) >> 54)));
        (t.0, t.1) = (grow(depth - 1, 2 * id), grow(depth - 1, 2 * id + 1));
        t
    })
}

fn sum<const PAR: bool>(tree: &Tree) -> u64 {
    match tree {
        None => 0,
        Some(t) => t.2 + add::<PAR>(|| sum::<PAR>(&t.0), || sum::<PAR>(&t.1)),
    }
}

#[derive(Clone, Copy)]
struct Board {
    open: u32,
    left: u32,
    right: u32,
    untried: u32,
}

impl Board {
    fn new(n: u64) -> Board {
        Board { open: (1 << n) - 1, left: 0, right: 0, untried: (1 << n) - 1 }
    }
    fn square(self) -> u32 {
        self.untried & self.untried.wrapping_neg()
    }
    fn take(self) -> Board {
        let q = self.square();
        let (open, left, right) = (self.open & !q, (self.left | q) << 1, (self.right | q) >> 1);
        Board { open, left, right, untried: open & !(left | right) }
    }
    fn skip(self) -> Board {
        Board { untried: self.untried & (self.untried - 1), ..self }
    }
    fn choices(self) -> impl Iterator<Item = Board> {
        let live = |b: Board| (b.untried != 0).then_some(b);
        std::iter::successors(live(self), move |b| live(b.skip()))
    }
}

fn queens<const PAR: bool>(b: Board) -> u64 {
    if b.untried == 0 {
        (b.open == 0) as u64
    } else if PAR {
        add::<true>(|| queens::<true>(b.take()), || queens::<true>(b.skip()))
    } else {
        b.choices().map(|c| queens::<false>(c.take())).sum()
    }
}

fn first<const PAR: bool>(b: Board) -> Option<u64> {
    if b.untried == 0 {
        return (b.open == 0).then_some(1);
    }
    let solve = |c: Board| first::<PAR>(c.take()).map(|rest| (fold(rest, c.square() as u64) >> 34) + 1);
    if PAR {
        b.choices().collect::<Vec<_>>().into_par_iter().find_map_first(solve)
    } else {
        b.choices().find_map(solve)
    }
}

fn search<const PAR: bool>(seed: u64, leaves: u64) -> u64 {
    if leaves == 1 {
        return seed & 1023;
    }
    let h = hash(seed);
    let few = 1 + (((h >> 32) * (leaves / 8)) >> 32);
    let n = if h & 1 == 1 { leaves - few } else { few };
    add::<PAR>(|| search::<PAR>(h, n), || search::<PAR>(h.wrapping_add(1), leaves - n))
}

fn chain<const PAR: bool>(left_deep: bool, n: u64, grain: u64) -> u64 {
    if n == 0 {
        return 0;
    }
    let (leaf, rest) = (|| spin(n, grain), || chain::<PAR>(left_deep, n - 1, grain));
    if left_deep {
        add::<PAR>(rest, leaf)
    } else {
        add::<PAR>(leaf, rest)
    }
}

fn alpha_beta<const PAR: bool>(seed: u64, depth: u64, grain: u64, mut alpha: i64, beta: i64) -> i64 {
    if depth == 0 {
        return spin(seed, grain) as i64;
    }
    let play = |m: u64, alpha: i64| -alpha_beta::<PAR>(hash(seed.wrapping_add(m)), depth - 1, grain, -beta, -alpha);
    for m in 0..if PAR { 1 } else { 8 } {
        alpha = alpha.max(play(m, alpha));
        if alpha >= beta {
            return alpha;
        }
    }
    if !PAR {
        return alpha;
    }
    let best = AtomicI64::new(alpha);
    (1..8u64).into_par_iter().any(|m| {
        let v = play(m, best.load(Relaxed));
        best.fetch_max(v, Relaxed).max(v) >= beta
    });
    best.into_inner()
}

type Job = Box<dyn FnMut() -> (Duration, u64) + Send>;

fn timed(f: impl Fn() -> u64 + Send + 'static) -> Job {
    Box::new(move || {
        let began = Instant::now();
        let answer = black_box(black_box(&f)());
        (began.elapsed(), answer)
    })
}

fn sort<const PAR: bool>(n: u64) -> Job {
    let mut s = Vec::new();
    Box::new(move || {
        s.clear();
        s.extend((0..n).map(|i| (hash(i) >> 11) as f64 / (1u64 << 53) as f64));
        let began = Instant::now();
        if PAR {
            s.par_sort_unstable_by(f64::total_cmp)
        } else {
            s.sort_unstable_by(f64::total_cmp)
        }
        (began.elapsed(), s.iter().map(|x| x.to_bits()).fold(0, fold) >> 33)
    })
}

fn flat<const PAR: bool>(uneven: bool, n: u64, grain: u64) -> Job {
    let mut out = vec![0; n as usize];
    Box::new(move || {
        let item = |(i, x): (usize, &mut u64)| {
            *x = spin(i as u64, if uneven && hash(i as u64) % 64 == 0 { grain * 256 } else { grain })
        };
        out.fill(0);
        let began = Instant::now();
        if PAR {
            out.par_iter_mut().enumerate().for_each(item)
        } else {
            out.iter_mut().enumerate().for_each(item)
        }
        (began.elapsed(), out.iter().copied().fold(0, fold) >> 33)
    })
}

fn job<const PAR: bool>(name: &str, n: u64, grain: u64) -> Job {
    match name {
        "fib" => timed(move || if PAR { fib(n) } else { fib_plain(n) }),
        "tree" => {
            let root = grow(n, 1);
            timed(move || sum::<PAR>(&root))
        }
        "queens" => timed(move || queens::<PAR>(Board::new(n))),
        "first-queens" | "leftmost-queens" => timed(move || first::<PAR>(Board::new(n)).unwrap_or(0)),
        "dpll" => {
            let formula = dpll::Formula::random(n, grain);
            timed(move || formula.solve::<PAR>().unwrap_or(0))
        }
        "unbalanced" => timed(move || search::<PAR>(1, n)),
        "left-20us" | "left-200us" => timed(move || chain::<PAR>(true, n, grain)),
        "right-20us" | "right-200us" => timed(move || chain::<PAR>(false, n, grain)),
        "alphabeta" => timed(move || alpha_beta::<PAR>(1, n, grain, -(1 << 20), 1 << 20) as u64),
        "sort" | "sort-random" => sort::<PAR>(n),
        "loop-tiny" => flat::<PAR>(false, n, grain),
        "loop-uneven" => flat::<PAR>(true, n, grain),
        _ => panic!("no workload {name}"),
    }
}

fn main() {
    let args: Vec<String> = std::env::args().collect();
    let [n, grain, threads] = [2, 3, 4].map(|i| args[i].parse::<u64>().unwrap());
    let mut job = if threads == 0 { job::<false>(&args[1], n, grain) } else { job::<true>(&args[1], n, grain) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.max(1) as usize).stack_size(64 << 20).build().unwrap();
    for line in std::io::stdin().lines() {
        let turn = Duration::from_nanos(line.unwrap().parse().unwrap());
        let (began, mut reply) = (Instant::now(), String::new());
        while reply.is_empty() || began.elapsed() < turn {
            let (took, answer) = if threads == 0 { job() } else { pool.install(&mut job) };
            reply += &format!("{} {} ", took.as_nanos(), answer as i64);
        }
        println!("{reply}");
    }
}
