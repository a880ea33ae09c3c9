/** A setting that only one provider has. It is kept under `options`, and pi reads it as the variable. */
export interface ProviderField {
  name: string;
  label: string;
  example: string;
  variable: string;
}

const field = (name: string, label: string, example: string, variable: string) => ({ name, label, example, variable });
const CLOUDFLARE_ACCOUNT = field("accountId", "Account ID", "", "CLOUDFLARE_ACCOUNT_ID");

export const PROVIDER_FIELDS: Partial<Record<string, ProviderField[]>> = {
  "amazon-bedrock": [
    field("region", "Region", "us-east-1", "AWS_REGION"),
    field("profile", "AWS profile", "default", "AWS_PROFILE"),
  ],
  azure: [
    field("deployments", "Deployment names", "gpt-5=my-deployment", "AZURE_OPENAI_DEPLOYMENT_NAME_MAP"),
    field("apiVersion", "API version", "v1", "AZURE_OPENAI_API_VERSION"),
  ],
  "google-vertex": [
    field("project", "Project", "my-project", "GOOGLE_CLOUD_PROJECT"),
    field("location", "Location", "global", "GOOGLE_CLOUD_LOCATION"),
    field("credentialsFile", "Service account file", "/path/to/key.json", "GOOGLE_APPLICATION_CREDENTIALS"),
  ],
  "cloudflare-ai-gateway": [CLOUDFLARE_ACCOUNT, field("gatewayId", "Gateway ID", "", "CLOUDFLARE_GATEWAY_ID")],
  "cloudflare-workers-ai": [CLOUDFLARE_ACCOUNT],
};

/** The providers whose terms let an open-source app sign a user in, with the name of the account. */
export const SIGN_INS: Partial<Record<string, string>> = { openai: "ChatGPT", openrouter: "OpenRouter" };
