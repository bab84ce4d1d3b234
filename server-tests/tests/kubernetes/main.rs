mod config_map;
mod kubeconfig;
mod languages;
mod secrets;

mod shared {
    use server_tests::{kubernetes::ConfigMap, suite};

    suite!(ConfigMap);
    suite!(ConfigMap: starts_from_its_cache, substitutes_on_request, refuses_an_endless_reply, follows_no_redirect_elsewhere);
}

use server_tests::kubernetes::{Cluster, Namespace};

fn namespace() -> Namespace {
    Namespace::within(Cluster::shared())
}
