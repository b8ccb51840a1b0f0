//! Reads and checks the files of a model's folder.

use std::fs;
use std::path::Path;

use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config};
use serde::Deserialize;
use tokenizers::{Tokenizer, TruncationParams};
use xxhash_rust::xxh3::Xxh3Default;

use super::{ModelError, SentenceModel};
use crate::limits::{MAX_MODEL_FILE_BYTES, MAX_MODEL_TOKENS};

pub(super) const CONFIG: &str = "config.json";
pub(super) const POOLING: &str = "1_Pooling/config.json";
pub(super) const TOKENIZER: &str = "tokenizer.json";
pub(super) const WEIGHTS: &str = "model.safetensors";

/// Everyday words, most of which an English vocabulary has no characters for.
const CHINESE_PROBE: &str = "查询删除邮件";

#[derive(Debug, Clone, Copy)]
pub(super) enum Pooling {
    Mean,
    FirstToken,
}

/// Loads a model whose id is `label` and a hash of everything that decides its vectors.
pub(super) fn load(folder: &Path, label: &str) -> Result<SentenceModel, ModelError> {
    let config = config(folder)?;
    let pooling = pooling(folder)?;
    let mut hash = Xxh3Default::new();
    hash.update(format!("{pooling:?} {MAX_MODEL_TOKENS}").as_bytes());
    let mut hashed = |file| read(&folder.join(file)).inspect(|bytes| hash.update(bytes));
    hashed(CONFIG)?;

    let tokenizer = tokenizer(&hashed(TOKENIZER)?)
        .map_err(|error| ModelError::invalid(folder.join(TOKENIZER), error))?;
    let network = VarBuilder::from_buffered_safetensors(hashed(WEIGHTS)?, DType::F32, &Device::Cpu)
        .and_then(|weights| BertModel::load(weights, &config))
        .map_err(|error| {
            // With RUST_BACKTRACE set, candle appends a backtrace to its message.
            ModelError::invalid(
                folder.join(WEIGHTS),
                error.to_string().lines().next().unwrap_or(""),
            )
        })?;

    let probe = tokenizer.encode_fast(CHINESE_PROBE, false);
    let probe = probe.and_then(|encoding| tokenizer.decode(encoding.get_ids(), true));
    Ok(SentenceModel {
        id: format!("{label}@{:016x}", hash.digest()),
        reads_chinese: probe.is_ok_and(|probe| CHINESE_PROBE.chars().all(|c| probe.contains(c))),
        dimensions: config.hidden_size,
        network,
        tokenizer,
        pooling,
    })
}

fn read(path: &Path) -> Result<Vec<u8>, ModelError> {
    if fs::metadata(path).map_err(ModelError::io(path))?.len() > MAX_MODEL_FILE_BYTES {
        return Err(ModelError::TooLarge { path: path.to_owned() });
    }
    fs::read(path).map_err(ModelError::io(path))
}

pub(super) fn config(folder: &Path) -> Result<Config, ModelError> {
    #[derive(Deserialize)]
    struct Kind {
        model_type: String,
    }
    let path = folder.join(CONFIG);
    let (bytes, invalid) = (read(&path)?, |reason: String| ModelError::invalid(&path, reason));
    let Kind { model_type } = serde_json::from_slice(&bytes).map_err(|e| invalid(e.to_string()))?;
    if model_type != "bert" {
        return Err(invalid(format!("its model_type is `{model_type}`; only `bert` is supported")));
    }
    let config: Config = serde_json::from_slice(&bytes).map_err(|e| invalid(e.to_string()))?;
    if config.hidden_size == 0 || !config.hidden_size.is_multiple_of(config.num_attention_heads) {
        return Err(invalid("num_attention_heads does not divide hidden_size".into()));
    }
    if config.max_position_embeddings < MAX_MODEL_TOKENS {
        return Err(invalid(format!("max_position_embeddings is below {MAX_MODEL_TOKENS}")));
    }
    Ok(config)
}

fn pooling(folder: &Path) -> Result<Pooling, ModelError> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Modes {
        pooling_mode_cls_token: bool,
        pooling_mode_mean_tokens: bool,
    }
    let path = folder.join(POOLING);
    if !path.exists() {
        return Ok(Pooling::Mean);
    }
    match serde_json::from_slice(&read(&path)?) {
        Ok(Modes { pooling_mode_mean_tokens: true, .. }) => Ok(Pooling::Mean),
        Ok(Modes { pooling_mode_cls_token: true, .. }) => Ok(Pooling::FirstToken),
        Ok(_) => Err(ModelError::invalid(path, "only mean and CLS pooling are supported")),
        Err(error) => Err(ModelError::invalid(path, error)),
    }
}

fn tokenizer(bytes: &[u8]) -> tokenizers::Result<Tokenizer> {
    // The library panics on some malformed normalizers instead of returning an error.
    let parsed = std::panic::catch_unwind(|| Tokenizer::from_bytes(bytes));
    let mut tokenizer = parsed.unwrap_or_else(|_| Err("it is malformed".into()))?;
    let truncation = TruncationParams { max_length: MAX_MODEL_TOKENS, ..Default::default() };
    tokenizer.with_padding(None).with_truncation(Some(truncation))?;
    Ok(tokenizer)
}
