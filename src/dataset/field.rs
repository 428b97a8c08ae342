//! Finds one value in a row: by a column's name, by a path into a column, or by a template.

use minijinja::{
    Environment, ErrorKind, UndefinedBehavior,
    value::{Serde, Value as Variable},
};
use serde_json::{Map, Value};

use crate::api::Fields;

pub type Row = Map<String, Value>;

/// Steps of the template engine for one row.
const FUEL: u64 = 1_000_000;
/// The variable that holds the whole row, for columns whose names are not identifiers.
const WHOLE_ROW: &str = "row";
const TEMPLATE: &str = "template";

/// Whether two names differ only in case, spaces, hyphens and underscores.
pub fn same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-')).flat_map(char::to_lowercase)
    }
    letters(one).eq(letters(other))
}

pub enum Field {
    /// The first of these that the row has.
    Columns(Vec<String>),
    Template(Box<Template>),
}

pub struct Template {
    environment: Environment<'static>,
    /// The variables that it reads, and the texts that it quotes, which may name columns of `row`.
    names: Vec<String>,
    variables: Vec<String>,
    /// It is one `{{ expression }}`, whose value may be a list or an object.
    keeps_shape: bool,
}

impl Field {
    pub fn new(source: &str) -> Result<Self, String> {
        if !Fields::is_template(source) {
            return Ok(Self::Columns(vec![source.to_owned()]));
        }
        let expression = source.trim().strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
        let expression =
            expression.filter(|inner| !inner.contains("{{") && !inner.starts_with('-') && !inner.ends_with('-'));
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        environment.set_fuel(Some(FUEL));
        environment.add_filter("fromjson", |text: &str| {
            let value: Result<Value, _> = serde_json::from_str(text);
            let value = value.map_err(|error| minijinja::Error::new(ErrorKind::InvalidOperation, error.to_string()));
            value.map(|value| Variable::from(Serde(&value)))
        });
        let text = expression.map_or_else(|| source.to_owned(), |inner| format!("{{{{ ({inner}) | tojson }}}}"));
        environment.add_template_owned(TEMPLATE, text).map_err(|error| error.to_string())?;
        let template = environment.get_template(TEMPLATE).map_err(|error| error.to_string())?;
        let mut variables = Vec::from_iter(template.undeclared_variables(false));
        variables.sort();
        let mut names = variables.clone();
        if variables.iter().any(|name| name == WHOLE_ROW) {
            names.extend(source.split(['"', '\'']).skip(1).map(String::from));
            let attributes = template.undeclared_variables(true);
            names.extend(attributes.iter().filter_map(|path| path.strip_prefix("row.")).map(String::from));
        }
        Ok(Self::Template(Box::new(Template { environment, names, variables, keeps_shape: expression.is_some() })))
    }

    /// `None` if the row has no such column.
    pub fn value(&self, row: &Row) -> Result<Option<Value>, String> {
        match self {
            Self::Columns(names) => {
                let found = names.iter().filter_map(|name| find(row, name));
                Ok(found.min_by_key(|value| is_blank(value)).cloned())
            }
            Self::Template(template) => template.render(row).map(Some),
        }
    }

    /// The columns, or paths into them, that it may read.
    pub fn names(&self) -> &[String] {
        match self {
            Self::Columns(names) => names,
            Self::Template(template) => &template.names,
        }
    }
}

impl Template {
    fn render(&self, row: &Row) -> Result<Value, String> {
        // A null is left undefined, so that printing it is an error and not the word "none".
        let given = |name: &str| column(row, name).filter(|value| !value.is_null());
        let variables = self.variables.iter().filter_map(|name| match given(name) {
            None if name == WHOLE_ROW => Some((name.clone(), Value::Object(row.clone()))),
            value => Some((name.clone(), value?.clone())),
        });
        let context: Row = variables.collect();
        let template = self.environment.get_template(TEMPLATE);
        let text = template.and_then(|template| template.render(Serde(&context))).map_err(|error| {
            let missing: Vec<_> = self.variables.iter().filter(|name| !context.contains_key(*name)).collect();
            match missing.as_slice() {
                [] => error.to_string(),
                _ => format!("{error}; the row has no value for {missing:?} (found: {})", list(row)),
            }
        })?;
        if self.keeps_shape { serde_json::from_str(&text).map_err(|error| error.to_string()) } else { Ok(text.into()) }
    }
}

pub fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// The names of a row's columns, for a message.
pub fn list(row: &Row) -> String {
    row.keys().take(30).map(|name| format!("{name:.40}")).collect::<Vec<_>>().join(", ")
}

pub fn column<'a>(row: &'a Row, name: &str) -> Option<&'a Value> {
    row.get(name).or_else(|| row.iter().find(|(other, _)| same_name(name, other)).map(|(_, value)| value))
}

/// A column whose own name has dots or brackets comes before a path.
pub fn find<'a>(row: &'a Row, path: &str) -> Option<&'a Value> {
    column(row, path).or_else(|| {
        let mut steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());
        let first = column(row, steps.next().filter(|first| *first != path)?)?;
        steps.try_fold(first, |value, step| match value {
            Value::Object(fields) => column(fields, step),
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => None,
        })
    })
}
