//! Query and indexing time on a generated catalog. It also prints each index's memory.

#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark")]

mod catalog;

use std::hint::black_box;

use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use gateway_retrieval::{Index, Options, Retriever};

const ENGLISH: [&str; 4] = [
    "list the open issues of a repository",
    "send a message to the team channel",
    "which pods in the production namespace keep crashing?",
    "I need to move tomorrow's meeting with the customer to Friday and let the attendees know",
];
const CHINESE: [&str; 2] =
    ["查看这个仓库最近的提交记录", "帮我在数据库里查一下上个月所有订单的数量"];

fn query(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("query");
    for tools in [100, 10_000] {
        let index = Index::build(catalog::generate(tools), &Options::default()).unwrap();
        let cases: [(&str, &[&str], usize); 3] = [
            ("english", &ENGLISH, 1),
            ("chinese", &CHINESE, 1),
            ("1_in_100_allowed", &ENGLISH, 100),
        ];
        for (name, queries, one_in) in cases {
            let allowed = |document: usize| black_box(document).is_multiple_of(one_in);
            let mut queries = queries.iter().cycle();
            group.bench_function(BenchmarkId::new(name, tools), |bencher| {
                bencher.iter(|| index.search(queries.next().unwrap(), 8, &allowed).unwrap());
            });
        }
    }
    group.finish();
}

fn indexing(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("index");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for tools in [10_000, 100_000] {
        // Made on first use, so that a run filtered to other benchmarks does not pay for it.
        let documents = std::cell::LazyCell::new(|| {
            let documents = catalog::generate(tools);
            let bytes = Index::build(&documents, &Options::default()).unwrap().memory_bytes();
            println!("{tools} tools hold {:.1} MiB", bytes as f64 / f64::from(1 << 20));
            documents
        });
        group.throughput(Throughput::Elements(tools as u64));
        group.bench_function(BenchmarkId::from_parameter(tools), |bencher| {
            let documents = &*documents;
            bencher.iter(|| Index::build(documents, &Options::default()).unwrap());
        });
    }
    group.finish();
}

criterion_group!(benches, query, indexing);
criterion_main!(benches);
