//! What surrounds every view.

use axum::{
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use maud::{DOCTYPE, Markup, html};

use super::{Viewer, widgets};

pub const STYLESHEET: &str = include_str!("assets/viewer.css");

const KEYS: [(&[&str], &str); 9] = [
    (&["j", "k"], "Next and previous row or step"),
    (&["Enter"], "Open it"),
    (&["n", "p"], "Next and previous failure"),
    (&["[", "]"], "Previous and next page"),
    (&["e"], "Unfold or fold everything"),
    (&["u"], "Up, to the batch or the list"),
    (&["/"], "Search"),
    (&["t"], "Light or dark"),
    (&["?"], "These keys"),
];

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Section {
    Batches,
    Compare,
    History,
    Campaigns,
}

pub struct Page {
    pub section: Section,
    pub title: String,
    /// What it shows may still change, so the browser keeps fetching it.
    pub live: bool,
    pub content: Markup,
}

pub type Served = Result<Html<String>, Problem>;

impl Viewer {
    pub(super) fn show(&self, page: Page) -> Served {
        Ok(document(&page, Some(&self.namespace)))
    }
}

fn document(page: &Page, namespace: Option<&str>) -> Html<String> {
    use Section::*;
    let sections = [(Batches, "/"), (Compare, "/compare"), (History, "/history"), (Campaigns, "/campaigns")];
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (head(&page.title))
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/viewer.css";
                script src="/viewer.js" {}
            }
            body {
                header.top {
                    a.brand href="/" { img src="/icon.svg" alt=""; span { "Evalyard" } }
                    nav {
                        @for (section, href) in sections {
                            a href=(href) aria-current=[(section == page.section).then_some("page")] { (section) }
                        }
                    }
                    span id="pulse" role="status" {}
                    @if let Some(namespace) = namespace { span.namespace title="Namespace" { (namespace) } }
                    button.quiet id="theme" data-key="t" aria-label="Light or dark" title="Light or dark" { "◐" }
                    button.quiet popovertarget="keys" data-key="?" aria-label="Keys" title="Keys" { "?" }
                }
                main data-live[page.live] { (page.content) }
                div id="keys" popover {
                    h2 { "Keys" }
                    dl.facts {
                        @for (keys, meaning) in KEYS { dt { @for key in keys { kbd { (key) } " " } } dd { (meaning) } }
                    }
                }
            }
        }
    };
    Html(markup.into_string())
}

pub fn head(title: &str) -> Markup {
    html! {
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        title { (title) " · Evalyard" }
    }
}

/// Why there is no page. Unless the database failed, the address names something that is not there.
pub struct Problem(anyhow::Error);

impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let (status, title) = match self.0.is::<sqlx::Error>() {
            true => (StatusCode::SERVICE_UNAVAILABLE, "The database did not answer"),
            false => (StatusCode::NOT_FOUND, "Nothing to show"),
        };
        let content =
            widgets::empty(title, html! { p { (format!("{:#}", self.0)) } a.button href="/" { "All batches" } });
        let page = Page { section: Section::Batches, title: title.into(), live: status.is_server_error(), content };
        (status, document(&page, None)).into_response()
    }
}
