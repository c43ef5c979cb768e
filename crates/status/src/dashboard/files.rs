//! The page's files, which are compiled in as they are written.

use std::sync::Arc;

use axum::Router;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::routing::get;

use crate::state::PortState;

/// The page loads only its own files, cannot be framed, and cannot turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

macro_rules! files {
    ($($media_type:literal: $($path:literal)+;)+) => {
        [$($((concat!("/web/", $path), $media_type, include_str!(concat!("../../web/", $path)))),+),+]
    };
}

pub(super) fn routes() -> Router<Arc<PortState>> {
    let page = ("/", "text/html; charset=utf-8", include_str!("../../web/index.html"));
    let files = files! {
        "image/svg+xml": "icon.svg";
        "text/css; charset=utf-8": "page.css" "parts.css" "graphs.css";
        "text/javascript; charset=utf-8":
            "api.js" "chart.js" "dialog.js" "dom.js" "flame.js" "format.js" "main.js" "parts.js"
            "place.js" "plan.js" "sql.js" "table.js" "theme.js" "timeline.js"
            "views/groups.js" "views/memory.js" "views/now.js" "views/statement.js"
            "views/statistics.js" "views/storage.js" "views/top-sql.js" "views/watches.js";
    };
    files.into_iter().chain([page]).fold(Router::new(), |router, (path, media_type, text)| {
        router.route(
            path,
            get(([(CONTENT_TYPE, media_type), (CONTENT_SECURITY_POLICY, POLICY)], text)),
        )
    })
}
