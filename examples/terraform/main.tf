# An apply that ends only when every host has signalled, and fails with a failing script's own words.

variable "server" {
  description = "The URL of `ros-mock serve`."
  type        = string
}

variable "hosts" {
  type    = number
  default = 2
}

variable "script" {
  type    = string
  default = "echo ready"
}

module "ready" {
  source  = "../../terraform/wait"
  server  = var.server
  name    = "web"
  signals = var.hosts
  timeout = 600
  after   = terraform_data.host[*].id
}

locals {
  user_data = base64gzip(<<-END
    #!/bin/bash
    export ROS_HANDLE="${module.ready.handle}"
    ros-notify run --strict --timeout 9m -- bash <<'SCRIPT'
    ${var.script}
    SCRIPT
  END
  )
}

# This stands in for a cloud's server, whose resource takes `user_data = local.user_data`. As there,
# it is complete before its script has run. Unlike there, the script runs on this machine.
resource "terraform_data" "host" {
  count            = var.hosts
  triggers_replace = local.user_data

  provisioner "local-exec" {
    command     = "(echo \"$USER_DATA\" | base64 -d | gunzip | bash) >/dev/null 2>&1 &"
    environment = { USER_DATA = local.user_data }
  }
}

output "signals" {
  value = length(module.ready.data)
}
