//! Without the `http` feature no server is at a URL, so none needs a login.

use gateway_proxy::{Endpoint, Failure, Server};

use crate::Error;
use crate::caller::Person;
use crate::gateway::Inner;
use crate::operation::Asker;
use crate::pool::{Pool, Recipe};

pub(crate) fn equip(_: &Inner, endpoint: Endpoint, _: &Recipe, _: Option<&Person>) -> Endpoint {
    endpoint
}

pub(crate) fn explain(_: Asker<'_>, _: &Pool, server: &Server, failure: &Failure) -> Error {
    Error::of_server(&server.spec().name, failure)
}

pub(crate) async fn recover(_: Asker<'_>, _: &Pool, _: &Server) -> bool {
    false
}
