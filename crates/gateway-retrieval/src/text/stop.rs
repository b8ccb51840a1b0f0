//! Words that say little or nothing about which tool is wanted. They still count inside a phrase.

use std::sync::LazyLock;

use foldhash::HashSet;

const WORDS: &str = "\
    a about above across actually after again against along already also although always am among an
    and another any anybody anyone anything anyway are aren around as at be because been before being
    below beside besides between both but by can cannot could couldn d did didn do does doesn doing
    don during e each eg either else especially etc even ever every everything for from further g had
    hadn has hasn have haven having he her here hers herself him himself his how however i ie if in
    inside instead into is isn it its itself just let lets ll m many may maybe me might mine more most
    much must my myself neither no nor not of off on once only onto or other others otherwise our ours
    ourselves out over own per perhaps quite rather re really s same several shall she should shouldn
    since so some somebody someone something somewhere still such t than that the their theirs them
    themselves then there therefore these they this those though through thus to too toward towards
    under until up upon us ve very via vs was wasn we well were weren what whatever when whenever
    where wherever whether which while who whom whose why will with within without won would wouldn
    yet you your yours yourself
    able appreciate assist assistance curious give gonna hello help hey hi hope interested kindly know
    like need needed needs ok okay please pls possible provide provides sorry sure tell thank thanks
    trying using wanna want wanted wants wish wonder wondering
    basically certain concerning currently given including particular preferably regarding specific
    specifically specified together
    的 了 吗 呢 吧 啊 呀 哦 嘛 我 你 您 他 她 它 们 请 帮 把 被 给 是 在 和 与 及 或 就 都 也 还 又 很
    这 那 个 些 一 么 什 怎 想 要 能 可 以 有 为 对 从 到 并 且 而 但 之 其 该 着 过 得 地 谢 让 将";

/// Everyday words that fit almost any request. A catalog is too small a sample of the language to
/// show that: the one tool that happens to say "last" would otherwise win "orders from last month".
const VAGUE: &str = "\
    accurate additional ago available back based best better big come complete comprehensive
    current day detail detailed details different easily easy effective entire few first full
    getting go going good got great high idea information interesting keep kind large last later
    latest little long look looking lot made main make making month new next now old one part
    past quick quickly real recent recently relevant related right see simple small
    soon take thing things three today tomorrow top try two use used useful various way
    week whole work year years yesterday";

/// Stop words that a phrase may have in its middle: "turn it off", "open a ticket".
const FILLERS: [&str; 10] = ["a", "an", "the", "it", "this", "that", "them", "my", "our", "me"];

pub(super) fn is_stop_word(word: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| WORDS.split_whitespace().collect());
    SET.contains(word)
}

pub(crate) fn is_vague(word: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| VAGUE.split_whitespace().collect());
    SET.contains(word)
}

pub(super) fn is_filler(word: &str) -> bool {
    FILLERS.contains(&word)
}
