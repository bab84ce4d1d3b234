module go.dagstack.dev/soak

go 1.22

require go.dagstack.dev/config v1.0.0

replace go.dagstack.dev/config => ../../bindings-go
