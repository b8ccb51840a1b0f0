//! A repeatable catalog shaped like real servers: 25 tools each, one to four sentences and up to
//! eight parameters a tool, one in ten in Chinese, and a vocabulary that grows with its size.

use gateway_retrieval::{Document, Parameter};
use xxhash_rust::xxh3::xxh3_64;

const VERBS: &str = "get list create update delete search run send read add export move check sync";
const NOUNS: &str = "file issue message user repository table page event channel project comment \
    branch commit pod namespace database order customer invoice document task team meeting alert \
    dashboard deployment secret bucket label release workflow contact ticket query attendee metric";
const PROSE: &str = "the a of in to for with and by from or this that is returns specified given \
    optional results name id current all new use when data information details including available \
    filter default only existing specific maximum number status type content access value format \
    time date path owner sorted response request required supports matching open production recent \
    permissions pagination limit fields metadata string identifier account workspace configuration";
const PARAMETERS: &str = "id name query limit path owner cursor page_size sort_by state body title \
    start_time end_time includeArchived format url fields filter dryRun";
const CHINESE: &str = "的 查询 获取 指定 用户 信息 返回 列表 根据 创建 数据 订单 记录 文件 时间 名称 \
    支持 所有 更新 删除 仓库 提交 消息 数量 状态 结果 项目 配置 分析 服务";
const SYLLABLES: &str = "ba con dex fi gra hub in jo ka lo mer net or pla qui ro sta tri un vo";

struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.0 += 1;
        (xxh3_64(&self.0.to_le_bytes()) % sides.max(1) as u64) as usize
    }

    /// Favours the start of the list, as language favours its common words.
    fn pick<'a>(&mut self, words: &[&'a str]) -> &'a str {
        let among = self.roll(words.len()) + 1;
        words.get(self.roll(among)).copied().unwrap_or_default()
    }
}

pub(crate) fn generate(tools: usize) -> Vec<Document> {
    let [verbs, nouns, prose, parameters, chinese, syllables] =
        [VERBS, NOUNS, PROSE, PARAMETERS, CHINESE, SYLLABLES]
            .map(|words| words.split(' ').collect::<Vec<_>>());
    let coin = |dice: &mut Dice| (0..2 + dice.roll(3)).map(|_| dice.pick(&syllables)).collect();
    let sentence = |dice: &mut Dice, in_chinese: bool| {
        let words = (0..6 + dice.roll(10)).map(|_| match dice.roll(10) {
            _ if in_chinese => dice.pick(&chinese).to_owned(),
            0 => coin(dice),
            1 | 2 => dice.pick(&nouns).to_owned(),
            _ => dice.pick(&prose).to_owned(),
        });
        words.collect::<Vec<String>>().join(if in_chinese { "" } else { " " }) + ". "
    };

    let (dice, mut server) = (&mut Dice(0), String::new());
    let documents = (0..tools).map(|number| {
        if number % 25 == 0 {
            server = coin(dice);
        }
        let in_chinese = number % 10 == 9;
        let words = [dice.pick(&verbs), dice.pick(&nouns), dice.pick(&nouns)];
        let rest: String = (0..1 + dice.roll(4)).map(|_| sentence(dice, in_chinese)).collect();
        let document = Document::new(&server, &words.join("_"), &(words.join(" ") + " " + &rest));
        (0..dice.roll(9)).fold(document, |document, _| {
            let parameter = Parameter::new(dice.pick(&parameters), &sentence(dice, in_chinese));
            let values = if dice.roll(5) == 0 { 4 } else { 0 };
            document.with_parameter(parameter.with_values((0..values).map(|_| dice.pick(&prose))))
        })
    });
    documents.collect()
}
