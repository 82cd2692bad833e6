Service:
  DeployType: ros
  ServiceType: private
  DeployMetadata:
    TemplateConfigs:
      - Name: One server
        Url: ros_templates/template.yaml
        PredefinedParameters:
          - Name: Small
            Parameters:
              InstanceType: [ecs.g6.large]
    SupplierDeployMetadata:
      ArtifactRelation:
        ecs_image_shop:
          ArtifactId: ${Artifact.Shop.ArtifactId}
          ArtifactVersion: draft
Artifact:
  Shop:
    ArtifactType: EcsImage
    ArtifactName: shop
    ArtifactBuildProperty:
      SourceImageId: aliyun_3_x64_20G_alibase_20240528.vhd
      CodeRepo: {Platform: github, Owner: example, RepoName: example/shop, Branch: main}
      CommandType: RunShellScript
      CommandContent: |
        #!/bin/bash
        set -e
        yum install -y nginx
        mkdir -p /srv/shop
        cp site/index.html /srv/shop/
