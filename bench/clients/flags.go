package main

import (
	"context"
	"os"
	"time"

	growthbook "github.com/growthbook/growthbook-golang"
	"github.com/launchdarkly/go-sdk-common/v3/ldcontext"
	launchdarkly "github.com/launchdarkly/go-server-sdk/v7"
	"github.com/launchdarkly/go-server-sdk/v7/ldcomponents"
	"github.com/launchdarkly/go-server-sdk/v7/ldfiledata"
	"github.com/open-feature/flagd/core/pkg/evaluator"
	"github.com/open-feature/flagd/core/pkg/logger"
	"github.com/open-feature/flagd/core/pkg/store"
	"github.com/open-feature/flagd/core/pkg/sync"
)

// In place of the URLs of a flag service.
const nowhere = "http://127.0.0.1:1"

// Without a data source it fetches nothing.
func growthBook() runner {
	ctx, features := context.Background(), string(must(os.ReadFile("growthbook.json")))
	client := must(growthbook.NewClient(ctx, growthbook.WithApiHost(nowhere), growthbook.WithJsonFeatures(features)))
	var customers []*growthbook.Client
	for _, c := range readCustomers() {
		c.attributes["id"] = c.id
		customers = append(customers, must(client.WithAttributes(c.attributes)))
	}
	return counting(customers, func(customer *growthbook.Client) bool { return customer.EvalFeature(ctx, flagKey).On })
}

// The file takes the place of the stream. With Offline, it would evaluate nothing.
func launchDarkly() runner {
	client := must(launchdarkly.MakeCustomClient("bench", launchdarkly.Config{
		DataSource:       ldfiledata.DataSource().FilePaths("launchdarkly.json"),
		Events:           ldcomponents.NoEvents(),
		DiagnosticOptOut: true,
		Logging:          ldcomponents.NoLogging(),
		ServiceEndpoints: ldcomponents.RelayProxyEndpoints(nowhere),
	}, time.Minute))
	var customers []ldcontext.Context
	for _, c := range readCustomers() {
		builder := ldcontext.NewBuilder(c.id)
		for name, value := range c.attributes {
			builder.SetString(name, value.(string))
		}
		customers = append(customers, builder.Build())
	}
	return counting(customers, func(customer ldcontext.Context) bool {
		return must(client.BoolVariation(flagKey, customer, false))
	})
}

func flagd() runner {
	ctx, customers := context.Background(), readCustomers()
	core := evaluator.NewJSON(logger.NewLogger(nil, false), store.NewFlags())
	check(core.SetState(sync.DataSync{Source: "file", FlagData: string(must(os.ReadFile("flagd.json")))}))
	for _, c := range customers {
		c.attributes["targetingKey"] = c.id
	}
	return counting(customers, func(c customer) bool {
		on, _, _, _, err := core.ResolveBooleanValue(ctx, "", flagKey, c.attributes)
		return must(on, err)
	})
}
