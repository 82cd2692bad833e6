# An apply that waits for a server's user data, and fails if that does. The image must have UniAgent.

terraform {
  required_providers {
    huaweicloud = { source = "huaweicloud/huaweicloud" }
  }
}

variable "image_id" { type = string }
variable "subnet_id" { type = string }

resource "huaweicloud_compute_instance" "web" {
  name      = "web"
  image_id  = var.image_id
  flavor_id = "s6.large.2"

  network {
    uuid = var.subnet_id
  }

  # Without -e, only the last command could fail it.
  user_data = <<-EOT
    #!/bin/bash -e
    apt-get update
    apt-get install --yes nginx
  EOT
}

resource "huaweicloud_coc_script" "user_data" {
  name        = "wait_for_user_data"
  description = "Ends when cloud-init does, and fails if that has"
  risk_level  = "LOW"
  version     = "1.0.0"
  type        = "SHELL"

  # It gives up first, so that a hang leaves the log too.
  # Since its version 23.4, cloud-init exits 2 for a mere warning.
  content = <<-EOT
    #!/bin/bash
    timeout 1140 cloud-init status --wait --long
    status=$?
    tail -n 40 /var/log/cloud-init-output.log
    [ "$status" = 2 ] || exit "$status"
  EOT
}

# Whatever needs the server's software depends on this.
resource "huaweicloud_coc_script_execute" "web_is_ready" {
  script_id    = huaweicloud_coc_script.user_data.id
  instance_id  = huaweicloud_compute_instance.web.id
  execute_user = "root"
  timeout      = 1200

  # Longer than the script's timeout, since the provider takes the end of its own wait for a success.
  timeouts {
    create = "21m"
  }
}
