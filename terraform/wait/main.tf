terraform {
  required_version = ">= 1.4"
  required_providers {
    http = {
      source  = "hashicorp/http"
      version = ">= 3.3"
    }
  }
}

locals {
  headers = var.access_key == null ? {} : { Authorization = "Basic ${base64encode(var.access_key)}" }
  # The server holds each request for the status this long, and answers early with a verdict.
  hold_seconds = 20
}

# Its id is unknown until apply. So a plan starts no clock, and each new deployment gets a new wait.
resource "terraform_data" "wait" {
  triggers_replace = [var.name, var.signals, var.timeout, var.triggers]
}

data "http" "wait" {
  url             = "${trimsuffix(var.server, "/")}/waits/${var.name}-${terraform_data.wait.id}"
  method          = "POST"
  request_headers = local.headers
  request_body    = jsonencode({ Count = var.signals, Timeout = var.timeout })

  retry {
    attempts = 5
  }

  lifecycle {
    postcondition {
      condition     = self.status_code == 200
      error_message = "ros-mock did not make the wait: ${self.response_body}"
    }
  }
}

# Holds the next step back until the hosts exist.
resource "terraform_data" "hosts" {
  input = var.after
}

data "http" "verdict" {
  url             = "${data.http.wait.url}?wait=${local.hold_seconds}"
  request_headers = local.headers
  depends_on      = [terraform_data.hosts]

  # The server's Timeout ends the wait. The spare attempts let it restart meanwhile.
  retry {
    attempts     = ceil(var.timeout / local.hold_seconds) + 30
    min_delay_ms = 1000
    max_delay_ms = 2000
  }

  lifecycle {
    postcondition {
      condition     = try(jsondecode(self.response_body).Status, "") == "CREATE_COMPLETE"
      error_message = try(jsondecode(self.response_body).StatusReason, self.response_body)
    }
  }
}
