//! PostgreSQL.
//!
//! A query runs as a cursor. A cursor's statement can only be a read, it stops after the rows that
//! are fetched, and they come as text, so every type works and every digit is kept.

mod address;
mod session;
mod values;

use std::{fmt, pin::pin, time::Duration};

use async_trait::async_trait;
use futures_util::TryStreamExt;
use tokio_postgres::{Client, Config, SimpleQueryMessage, error::SqlState};
use tokio_postgres_rustls::MakeRustlsConnect;

pub(super) use self::address::Address;
use self::{
    session::Session,
    values::{AsText, to_json},
};
use super::{
    Column, Database, Rows, Statement, Table, TableFilter,
    error::{DbError, check_shape},
};
use crate::{BackendError, Context, OpenError, error::root_cause};

/// A row for each column of each table that the role may read, and one for a table without any.
///
/// A name has the collation `C`, under which only ASCII has case.
const TABLES: &str = r#"
SELECT t.nspname, t.relname, CASE WHEN t.relkind IN ('v', 'm') THEN 'view' ELSE 'table' END,
    a.attname, format_type(a.atttypid, a.atttypmod), NOT a.attnotnull,
    EXISTS (SELECT FROM pg_constraint WHERE conrelid = t.oid AND contype = 'p' AND a.attnum = ANY (conkey)),
    (SELECT min(confrelid::regclass::text) FROM pg_constraint
     WHERE conrelid = t.oid AND contype = 'f' AND conparentid = 0 AND a.attnum = ANY (conkey))
FROM (SELECT c.oid, nspname, relname, relkind FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
        AND coalesce(nspname = $1::text, nspname !~ '^pg_' AND nspname <> 'information_schema')
        AND strpos(lower(relname::text COLLATE "default"), lower($2)) > 0
        AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
      ORDER BY nspname, relname LIMIT $3 OFFSET $4) t
LEFT JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped
    AND has_column_privilege(t.oid, a.attnum, 'SELECT')
ORDER BY t.nspname, t.relname, a.attnum"#;

pub(super) struct Postgres {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Postgres {
    pub(super) fn new(address: Address, context: &Context) -> Result<Self, OpenError> {
        let tls = MakeRustlsConnect::new(address.tls(context)?);
        let mut config = address.config;
        if let Some(password) = context.credentials.get("password") {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("agent-mcp-gateway");
        }
        Ok(Self { config, tls })
    }

    async fn begin(&self, allowed: Duration) -> Result<Session, DbError> {
        Session::begin(&self.config, &self.tls, allowed).await
    }
}

/// Parses the statement alone, for its columns and an error that is about the caller's text. Then
/// runs it behind `prefix`, where the grammar admits nothing that would change anything.
async fn run_behind(
    prefix: &str,
    client: &Client,
    statement: &Statement,
) -> Result<(tokio_postgres::Statement, Vec<tokio_postgres::Row>), DbError> {
    let alone = client.prepare(&statement.sql).await?;
    check_shape(alone.columns().len(), alone.params().len(), statement.params.len())?;
    let whole = client.prepare_typed(&format!("{prefix} {}", statement.sql), alone.params()).await;
    let whole = whole.map_err(|error| match error.code() {
        Some(&SqlState::SYNTAX_ERROR | &SqlState::FEATURE_NOT_SUPPORTED) => DbError::NotARead,
        _ => error.into(),
    })?;
    let rows = client.query_raw(&whole, statement.params.iter().map(AsText)).await?;
    Ok((alone, rows.try_collect().await?))
}

async fn fill(client: &Client, statement: &Statement, rows: &mut Rows) -> Result<(), DbError> {
    let (prepared, _) =
        run_behind("DECLARE answer NO SCROLL CURSOR FOR", client, statement).await?;
    let columns = prepared.columns();
    rows.set_columns(columns.iter().map(|column| column.name()));
    let fetch = format!("FETCH {} FROM answer", rows.wanted());
    let mut messages = pin!(client.simple_query_raw(&fetch).await?);
    while let Some(message) = messages.try_next().await? {
        let SimpleQueryMessage::Row(row) = message else { continue };
        let texts = (0..row.len()).map(|at| row.try_get(at)).collect::<Result<Vec<_>, _>>()?;
        if !rows.push(columns.iter().zip(texts).map(|(column, text)| to_json(column.type_(), text)))
        {
            break;
        }
    }
    Ok(())
}

async fn plan(client: &Client, statement: &Statement) -> Result<String, DbError> {
    // After options in parentheses, the caller's text cannot add ANALYZE.
    let (_, rows) = run_behind("EXPLAIN (ANALYZE false)", client, statement).await?;
    let lines: Result<Vec<&str>, _> = rows.iter().map(|row| row.try_get(0)).collect();
    Ok(lines?.join("\n"))
}

async fn describe_tables(client: &Client, filter: &TableFilter) -> Result<Vec<Table>, DbError> {
    let (limit, offset) = (i64::from(filter.limit), i64::from(filter.offset));
    let mut tables = Vec::<Table>::new();
    for row in client.query(TABLES, &[&filter.schema, &filter.name, &limit, &offset]).await? {
        let (schema, name): (String, String) = (row.try_get(0)?, row.try_get(1)?);
        if tables.last().is_none_or(|last| (&last.schema, &last.name) != (&schema, &name)) {
            tables.push(Table { schema, name, kind: row.try_get(2)?, columns: Vec::new() });
        }
        if let (Some(table), Some(name)) = (tables.last_mut(), row.try_get(3)?) {
            table.columns.push(Column {
                name,
                type_name: row.try_get(4)?,
                nullable: row.try_get(5)?,
                primary_key: row.try_get(6)?,
                references: row.try_get(7)?,
            });
        }
    }
    Ok(tables)
}

#[async_trait]
impl Database for Postgres {
    fn dialect(&self) -> &str {
        "postgresql"
    }

    async fn query(&self, statement: Statement, mut rows: Rows) -> Result<Rows, BackendError> {
        let session = self.begin(statement.timeout).await?;
        let mut outcome = fill(&session.client, &statement, &mut rows).await;
        if outcome.is_err() && session.overflowed() {
            rows.overflow();
            outcome = Ok(());
        }
        Ok(session.finish(outcome).map(|()| rows)?)
    }

    async fn explain(&self, statement: Statement) -> Result<String, BackendError> {
        let session = self.begin(statement.timeout).await?;
        let outcome = plan(&session.client, &statement).await;
        Ok(session.finish(outcome)?)
    }

    async fn tables(&self, filter: TableFilter) -> Result<Vec<Table>, BackendError> {
        let session = self.begin(filter.timeout).await?;
        let outcome = describe_tables(&session.client, &filter).await;
        Ok(session.finish(outcome)?)
    }
}

impl From<tokio_postgres::Error> for DbError {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.as_db_error() {
            Some(said) if *said.code() == SqlState::READ_ONLY_SQL_TRANSACTION => Self::NotARead,
            // It has no code of its own, and its message is in the server's language.
            Some(said)
                if *said.code() == SqlState::SYNTAX_ERROR
                    && said.routine() == Some("exec_parse_message") =>
            {
                Self::Several
            }
            Some(said) => Self::Refused(said.to_string()),
            None => Self::Unreachable(root_cause(&error).to_string()),
        }
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Postgres").finish_non_exhaustive()
    }
}
