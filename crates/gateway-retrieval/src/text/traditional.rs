//! Reads Traditional Chinese as Simplified, as far as the built-in synonyms and stop words need it.

use std::sync::LazyLock;

use foldhash::HashMap;

/// Each Traditional character, followed by its Simplified form.
const PAIRS: &str = "\
    丟丢 並并 佈布 佔占 併并 來来 係系 倉仓 個个 們们 備备 傳传 價价 儀仪 優优 儲储 內内 冊册
    別别 刪删 則则 創创 劃划 動动 務务 勢势 匯汇 區区 協协 參参 員员 問问 啟启 單单 嗎吗 嚴严
    國国 圍围 圖图 團团 執执 報报 場场 塊块 壇坛 壓压 夾夹 學学 實实 審审 寫写 將将 專专 尋寻
    對对 導导 層层 屬属 帳帐 幣币 幫帮 幾几 庫库 廢废 廣广 廳厅 張张 彈弹 彙汇 後后 徑径 從从
    復复 態态 憑凭 憶忆 應应 懸悬 戲戏 戶户 掃扫 掛挂 採采 換换 擇择 擊击 據据 擬拟 擴扩 敗败
    數数 斷断 於于 時时 暫暂 書书 會会 條条 棄弃 棧栈 業业 構构 樂乐 標标 樣样 樹树 機机 檔档
    檢检 欄栏 權权 歷历 歸归 殺杀 毀毁 氣气 決决 沒没 況况 測测 溫温 滾滚 潤润 潰溃 濾滤 瀏浏
    為为 無无 煉炼 熱热 燈灯 營营 爭争 牆墙 狀状 獲获 獻献 現现 環环 產产 畫画 異异 當当 發发
    監监 盤盘 確确 碼码 礙碍 稅税 稱称 筆笔 節节 範范 篩筛 簍篓 簡简 簽签 籤签 約约 紙纸 級级
    細细 終终 組组 結结 絕绝 絡络 給给 統统 絲丝 經经 維维 網网 緊紧 線线 編编 緩缓 緯纬 縮缩
    總总 織织 繪绘 繫系 繼继 續续 羅罗 義义 習习 聞闻 聯联 聲声 職职 聽听 腳脚 臺台 與与 舉举
    蓋盖 薦荐 處处 虛虚 號号 螢萤 蟲虫 術术 衝冲 裏里 補补 裝装 裡里 製制 複复 規规 視视 覽览
    觀观 觸触 訂订 計计 訊讯 討讨 記记 訪访 設设 許许 訴诉 診诊 註注 評评 詞词 詢询 試试 詩诗
    話话 該该 詳详 誌志 認认 語语 誤误 說说 誰谁 課课 調调 請请 論论 謝谢 證证 識识 譜谱 譯译
    議议 讀读 變变 讓让 讚赞 貝贝 負负 財财 貢贡 貨货 責责 貯贮 買买 費费 貼贴 資资 賣卖 賬账
    賴赖 購购 賽赛 趨趋 蹤踪 躍跃 車车 軟软 較较 載载 輛辆 輯辑 輸输 轉转 辦办 這这 連连 週周
    進进 遊游 運运 過过 達达 遞递 遠远 遲迟 遷迁 選选 還还 邊边 郵邮 釋释 釘钉 鈕钮 鉤钩 銷销
    錄录 錢钱 錯错 鍛锻 鍵键 鎖锁 鏈链 鏡镜 鐵铁 鑑鉴 鑰钥 門门 閉闭 開开 閒闲 間间 閱阅 關关
    陸陆 隊队 險险 隱隐 雙双 離离 雲云 電电 靜静 頁页 頂顶 項项 預预 領领 頭头 頻频 題题 額额
    顏颜 類类 顧顾 顯显 風风 飛飞 飯饭 飲饮 餅饼 養养 餘余 館馆 駁驳 駕驾 驗验 體体 麼么 點点";

pub(super) fn simplified(character: &str) -> &str {
    static FORMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        let pairs = PAIRS.split_whitespace();
        pairs.filter_map(|pair| pair.split_at_checked(pair.ceil_char_boundary(1))).collect()
    });
    FORMS.get(character).unwrap_or(&character)
}
