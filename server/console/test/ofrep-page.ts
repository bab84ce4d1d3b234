// A shop's page, which follows the flags through OpenFeature's own provider for the web.

import { OFREPWebProvider } from "@openfeature/ofrep-web-provider";
import { type EvaluationContext, OpenFeature } from "@openfeature/web-sdk";

const shop = {
  start(baseUrl: string, token: string, context: EvaluationContext) {
    const headers: [string, string][] = [["Authorization", `Bearer ${token}`]];
    const provider = new OFREPWebProvider({
      baseUrl,
      headers,
      pollInterval: 100,
      timeoutMs: 60_000,
      cacheMode: "disabled",
    });
    return OpenFeature.setProviderAndWait(provider, context);
  },
  become: (context: EvaluationContext) => OpenFeature.setContext(context),
  answers() {
    const client = OpenFeature.getClient();
    const answers = [
      client.getBooleanDetails("checkout", false),
      client.getStringDetails("layout", ""),
      client.getNumberDetails("page_size", 0),
      client.getObjectDetails("limits", {}),
      client.getBooleanDetails("absent", true),
    ];
    return answers.map(({ value, reason, errorCode }) => [value, errorCode ?? reason]);
  },
};

declare global {
  interface Window {
    shop: typeof shop;
  }
}
window.shop = shop;
