//! The three requests, on a connection that cannot write.

use std::{collections::HashMap, fmt::Write};

use rusqlite::{
    Batch, Connection, ErrorCode, Row,
    fallible_iterator::FallibleIterator,
    types::{Value as SqlValue, ValueRef},
};
use serde_json::{Number, Value};

use crate::db::{
    Column, Rows, Statement, Table, TableFilter,
    error::{DbError, check_shape},
    rows::MAX_VALUE_BYTES,
};

/// Prepares `sql`, if it is one read, and binds its values.
fn prepare<'a>(
    connection: &'a Connection,
    sql: &str,
    params: &[Value],
) -> Result<rusqlite::Statement<'a>, DbError> {
    // Not `Connection::prepare`, which recurses once for each statement in the text.
    let mut statements = Batch::new(connection, sql);
    let mut prepared = statements.next()?.ok_or(DbError::NotARead)?;
    if !matches!(statements.next(), Ok(None)) {
        return Err(DbError::Several);
    }
    if !prepared.readonly() {
        return Err(DbError::NotARead);
    }
    // To SQLite `$2` is a name, numbered by where it first appears.
    let number = |slot| {
        let digits = prepared.parameter_name(slot).and_then(|name| name.strip_prefix('$'));
        digits.and_then(|digits| digits.parse().ok()).filter(|number| *number > 0).unwrap_or(slot)
    };
    let numbers: Vec<usize> = (1..=prepared.parameter_count()).map(number).collect();
    let expected = numbers.iter().copied().max().unwrap_or(0);
    check_shape(prepared.column_count(), expected, params.len())?;
    for (slot, number) in (1_usize..).zip(numbers) {
        prepared.raw_bind_parameter(slot, params.get(number - 1).map(to_sql))?;
    }
    Ok(prepared)
}

fn to_sql(value: &Value) -> SqlValue {
    match value {
        Value::String(text) => text.clone().into(),
        Value::Bool(truth) => (*truth).into(),
        number => number.as_i64().map_or_else(|| number.as_f64().into(), SqlValue::Integer),
    }
}

fn to_json(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => integer.into(),
        ValueRef::Real(real) => {
            Number::from_f64(real).map_or_else(|| real.to_string().into(), Value::Number)
        }
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        // As PostgreSQL writes bytes.
        ValueRef::Blob(bytes) => {
            let mut hex = String::from("\\x");
            for byte in bytes.iter().take(MAX_VALUE_BYTES) {
                write!(hex, "{byte:02x}").ok();
            }
            hex.into()
        }
    }
}

pub(super) fn query(
    connection: &Connection,
    statement: &Statement,
    mut rows: Rows,
) -> Result<Rows, DbError> {
    let mut prepared = prepare(connection, &statement.sql, &statement.params)?;
    rows.set_columns(prepared.column_names());
    let width = prepared.column_count();
    let mut found = prepared.raw_query();
    while let Some(row) = found.next()? {
        if !rows.push((0..width).map(|column| row.get_ref(column).map_or(Value::Null, to_json))) {
            break;
        }
    }
    Ok(rows)
}

pub(super) fn explain(connection: &Connection, statement: &Statement) -> Result<String, DbError> {
    let Statement { sql, params, .. } = statement;
    if prepare(connection, sql, params)?.is_explain() != 0 {
        return Err(DbError::NotARead);
    }
    let mut prepared = prepare(connection, &format!("EXPLAIN QUERY PLAN {sql}"), params)?;
    let (mut steps, mut depths, mut lines) = (prepared.raw_query(), HashMap::new(), Vec::new());
    while let Some(step) = steps.next()? {
        let (id, parent, detail): (i64, i64, String) = (step.get(0)?, step.get(1)?, step.get(3)?);
        let depth = depths.get(&parent).map_or(0, |depth| depth + 1);
        depths.insert(id, depth);
        lines.push("  ".repeat(depth) + &detail);
    }
    Ok(lines.join("\n"))
}

pub(super) fn tables(connection: &Connection, filter: &TableFilter) -> Result<Vec<Table>, DbError> {
    let mut names = connection.prepare(
        "SELECT name, iif(type = 'view', 'view', 'table') FROM pragma_table_list
         WHERE schema = 'main' AND schema = ifnull(?, schema) AND type != 'shadow'
           AND name NOT GLOB 'sqlite_*'
         ORDER BY name",
    )?;
    // SQLite's own `lower` knows the case of ASCII only.
    let wanted = filter.name.to_lowercase();
    let found = names.query([&filter.schema])?.map(|row| Ok((name(row, 0)?, name(row, 1)?)));
    let found = found.filter(|(name, _)| Ok(name.to_lowercase().contains(&wanted)));
    let page = found.skip(filter.offset as usize).take(filter.limit as usize);
    let described = page.map(|(name, kind)| {
        let columns = match columns(connection, &name) {
            // A view of a table that is gone, or a table of an unknown module, has none to tell.
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::Unknown) => Vec::new(),
            columns => columns?,
        };
        Ok(Table { schema: "main".to_owned(), name, kind, columns })
    });
    Ok(described.collect()?)
}

/// A primary key may hold NULL unless it is the row's id, which is the one without an index.
fn columns(connection: &Connection, table: &str) -> rusqlite::Result<Vec<Column>> {
    let mut columns = connection.prepare(
        r#"SELECT name, type,
               NOT ("notnull" OR pk AND 'pk' NOT IN (SELECT origin FROM pragma_index_list(?1))),
               pk > 0, (SELECT "table" FROM pragma_foreign_key_list(?1) WHERE "from" = c.name)
           FROM pragma_table_xinfo(?1) AS c WHERE hidden != 1 ORDER BY cid"#,
    )?;
    let found = columns.query_map([table], |row| {
        Ok(Column {
            name: name(row, 0)?,
            type_name: name(row, 1)?,
            nullable: row.get(2)?,
            primary_key: row.get(3)?,
            references: Some(name(row, 4)?).filter(|table| !table.is_empty()),
        })
    })?;
    found.collect()
}

/// SQLite keeps a name as it was given, UTF-8 or not. NULL is the empty one.
fn name(row: &Row<'_>, column: usize) -> rusqlite::Result<String> {
    Ok(String::from_utf8_lossy(row.get_ref(column)?.as_bytes().unwrap_or_default()).into_owned())
}
