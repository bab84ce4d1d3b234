mod config_map;
mod languages;
mod secrets;

mod shared {
    server_tests::suite!(server_tests::kubernetes::ConfigMap);
}

use server_tests::kubernetes::{Cluster, Namespace};

fn namespace() -> Namespace {
    Namespace::within(Cluster::shared())
}
